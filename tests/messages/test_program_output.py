import pytest

from podtug.diagnose.words import clipped
from podtug.messages.program_output import WITHHELD, guard_program_output
from podtug.model.message import Message, Ref
from podtug.model.pod import Pod
from podtug.model.snapshot import Snapshot
from podtug.read.objects import add_raw
from tests.e2e.faults import b64
from tests.read.dump_files import pod, served

FROM_SECRET = {"envFrom": [{"secretRef": {"name": "db"}}]}
LITERAL = {"env": [{"name": "A", "value": "Zebra"}]}
SECRET = served("Secret", "db", stringData={"a": "Zebra", "b": "true"})
BLANKED_SECRET = served("Secret", "db", data={"a": b64("5 bytes long")})


def guarded(text, *objects, channel="event"):
    snapshot = Snapshot()
    for each in objects:
        add_raw(snapshot, each, None)
    snapshot.messages.append(Message(text, channel=channel, about=Ref("Pod", "shop", "api"), type="Warning"))
    guard_program_output(snapshot)
    once = [each.text for each in snapshot.messages]
    guard_program_output(snapshot)
    assert [each.text for each in snapshot.messages] == once
    return once


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([pod("api")], "Zebra: Connection refused, true Zebras"),
        ([pod("api", **FROM_SECRET), SECRET], "[redacted]: Connection refused, true Zebras"),
        ([pod("api", **FROM_SECRET)], f"connection refused {WITHHELD}"),
        ([pod("api", **FROM_SECRET), BLANKED_SECRET], f"connection refused {WITHHELD}"),
        ([pod("api", **LITERAL)], f"connection refused {WITHHELD}"),
        ([], f"connection refused {WITHHELD}"),
    ],
)
@pytest.mark.parametrize("opening", ["Startup probe failed:", "Readiness probe warning:", "Exec lifecycle hook"])
def test_output_is_kept_only_if_all_that_it_may_echo_is_known(opening, objects, expected):
    assert guarded(f"{opening} Zebra: Connection refused, true Zebras", *objects) == [f"{opening} {expected}"]


@pytest.mark.parametrize(
    "said",
    ["HTTP probe failed with statuscode: 503", 'Get "http://192.0.2.1:80/": dial tcp 192.0.2.1:80: i/o timeout', ""],
)
def test_the_kubelets_own_words_are_kept(said):
    assert guarded(f"Liveness probe failed: {said}") == [f"Liveness probe failed: {said}"]


def test_of_a_log_that_cannot_be_blanked_only_what_others_wrote_is_kept():
    unknown = pod("api", **FROM_SECRET)
    assert guarded("login with Zebra ended with exit code: 1", unknown, channel="log") == []
    assert guarded("exec /app: exec format error", unknown, channel="log") == ["exec /app: exec format error"]


@pytest.mark.parametrize(("reason", "expected"), [("Error", ""), ("StartError", "no Zebra")])
def test_a_termination_message_is_the_programs_unless_it_never_started(reason, expected):
    snapshot, item = Snapshot(), pod("api", **LITERAL)
    item["status"]["containerStatuses"][0]["state"] = {"terminated": {"reason": reason, "message": "no Zebra"}}
    add_raw(snapshot, item, None)
    guard_program_output(snapshot)
    assert [each.status.container_statuses[0].state.terminated.message for each in snapshot.all(Pod)] == [expected]


def test_no_cut_parts_a_credential_from_its_name():
    assert not any("Zebra9" in clipped(f"{'a ' * 200}password: Zebra9 {'b' * size}") for size in range(200))
