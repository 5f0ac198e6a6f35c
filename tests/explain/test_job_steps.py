"""A job runs more than kubectl. What its other steps print is no pod's, and no part of the message before."""

import pytest

from podtug import explain_text
from podtug.semantics.credential_shapes import credentials_in
from tests.explain.damages import relay
from tests.explain.test_ci_logs import DUMP, blamed

REFUSED = 'pods "web" is forbidden: error looking up service account shop/web: serviceaccount "web" not found'
UNPULLED = '10s   Warning   Failed   pod/web-0   Failed to pull image "r.example.com/web:1": 401 Unauthorized'
DENIED = "Error response from daemon: pull access denied for acme/cache, repository does not exist\n"
PANIC = "panic: assignment to entry in nil map\n"


def listing(state):
    return f"+ kubectl get pods\nNAME    READY   STATUS    RESTARTS   AGE\nweb-0   {state}   0          50m\n"


def causes(text):
    return [each.cause for each in explain_text(text).findings if each.impact == "blocking"]


@pytest.mark.parametrize("message", [REFUSED, UNPULLED])
@pytest.mark.parametrize("prompt", ["+ ", "++ ", "$ ", "ci@box:~/app$ ", "[ci@box app]# ", "##[group]Run "])
@pytest.mark.parametrize("command", ["./seed --with hunter", "docker ps", "kubectl get cm"])
def test_the_next_command_ends_a_message(message, prompt, command):
    def quotes(text):
        return [seen.text for each in explain_text(text).findings for seen in each.evidence]

    job = f"{message}\n{prompt}{command}\n"
    assert quotes(job) == quotes(relay(job, "github and azure")) == quotes(message) != []


def test_a_script_traced_in_a_pods_log_is_still_that_pods():
    assert blamed(explain_text(f"$ kubectl logs web-0\n+ go test ./...\n{PANIC}")) == [("web-0", "app-crash", "likely")]


@pytest.mark.parametrize("name", ["auth.adminPass", "dbPass", "rootPwd", "db.pass", "DBPASS", "adminPw"])
def test_a_password_under_a_short_name(name):
    assert credentials_in(f"helm upgrade r . --set {name}=Adm1nZZtop") == {"Adm1nZZtop"}


@pytest.mark.parametrize("text", ["bypass=cache1", "--- PASS: TestCart", "PASS=12 FAIL=0", "second pass: 0x12ab"])
def test_a_pass_that_is_no_password(text):
    assert not credentials_in(text)


@pytest.mark.parametrize(
    ("failed", "scheduled", "expected"),
    [
        ("18:01", "web-0", []),
        ("18:09", "web-0", ["resources-insufficient"]),
        ("18:01", "web-1", ["resources-insufficient"]),
    ],
)
@pytest.mark.parametrize("kind", ["", "Pod   "])
def test_events_in_custom_columns_are_ordered_by_their_times(failed, scheduled, expected, kind):
    text = (
        f"2026-03-01T18:05:00Z   Normal    Scheduled          {kind}{scheduled}   "
        f"Successfully assigned shop/{scheduled} to n1\n"
        f"2026-03-01T{failed}:00Z   Warning   FailedScheduling   {kind}web-0   "
        "0/3 nodes are available: 3 Insufficient cpu.\n"
    )
    assert causes(text) == expected


def test_dockers_own_error_counts_unless_the_pods_have_their_images():
    assert causes(DENIED) == causes(DENIED + listing("0/1   ErrImagePull")) == ["registry-access-denied"]
    assert causes(DENIED + listing("1/1   Running")) == []
    assert causes(DENIED + listing("0/1   CrashLoopBackOff")) == ["app-crash"]


@pytest.mark.parametrize(
    "job",
    [
        f"+ go test ./...\n{PANIC}",
        f"##[group]Run make -j2 test\n\n{PANIC}",
        f"+ kubectl logs web-0\nlistening\n+ go test ./...\n{PANIC}",
        f"{PANIC}FAIL\texample.com/cart\t0.012s\n",
        "$ python -m pytest\nTraceback (most recent call last):\nKeyError: 1\n",
    ],
)
def test_a_test_that_crashes_is_no_container(job):
    assert causes(job) == []
    assert causes(f"{job}+ kubectl logs -l app=web\n{PANIC}") == ["app-crash"]


def test_a_margin_that_ends_in_a_tab():
    job = "\n".join(f"build\t01-Mar-2026 17:30:{n % 60:02}\t{line}" for n, line in enumerate(DUMP.splitlines()))
    assert explain_text(job) == explain_text(DUMP)
