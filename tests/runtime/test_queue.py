import threading
from queue import SimpleQueue

import pytest

from podtug.runtime.queue import WorkQueue

PATIENCE = 120


@pytest.fixture
def stop():
    event = threading.Event()
    yield event
    event.set()


def test_a_key_waits_once_at_its_earliest_time(stop):
    done = SimpleQueue()
    queue = WorkQueue(lambda key: done.put(key) or True)
    for key, delay in (("later", 3600), ("a", 3600), ("a", 0), ("a", 0), ("a", 3600), ("b", 0)):
        queue.add(key, delay)
    queue.start(1, stop, lambda: True)
    assert [done.get(timeout=PATIENCE), done.get(timeout=PATIENCE)] == ["a", "b"]
    assert len(queue) == 1


def test_a_key_added_during_its_work_waits_for_that_to_end(stop):
    begun, may_end = SimpleQueue(), threading.Event()
    queue = WorkQueue(lambda key: begun.put(key) or key != "slow" or may_end.wait())
    queue.start(2, stop, lambda: True)
    queue.add("slow")
    assert begun.get(timeout=PATIENCE) == "slow"
    queue.add("slow")
    queue.add("other")
    assert begun.get(timeout=PATIENCE) == "other"
    may_end.set()
    assert begun.get(timeout=PATIENCE) == "slow"


def test_a_job_that_fails_or_raises_comes_back(stop, capsys):
    outcomes, succeeded = iter([lambda: False, lambda: 1 / 0, lambda: succeeded.set() or True]), threading.Event()
    queue = WorkQueue(lambda _: next(outcomes)())
    queue.add("a")
    queue.start(1, stop, lambda: True)
    assert succeeded.wait(PATIENCE)
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_keys_are_kept_while_it_may_not_work(stop):
    done, asked, leading = SimpleQueue(), threading.Semaphore(0), threading.Event()
    queue = WorkQueue(lambda key: done.put(key) or True)
    queue.add("a")
    queue.start(1, stop, lambda: asked.release() or leading.is_set())
    assert all(asked.acquire(timeout=PATIENCE) for _ in range(3))
    assert done.empty()
    leading.set()
    assert done.get(timeout=PATIENCE) == "a"
