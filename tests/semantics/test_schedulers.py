import pytest

from podtug.model.pod import ConfigVolume, Container, PodSpec, Volume, VolumeMount
from podtug.semantics.schedulers import DEFAULT_LEASE, read_setup

CONFIG = "kind: KubeSchedulerConfiguration\nprofiles: [{schedulerName: a}, {schedulerName: b}]\n"
_LEVELS = "".join(f"l{each + 1}: &l{each + 1} [*l{each}, *l{each}]\n" for each in range(16))
ALIAS_BOMB = f"l0: &l0 x\n{_LEVELS}profiles: [{{schedulerName: *l16}}]\n"


def setup(*command, config=None, image="example.com/tool:1"):
    container = Container(
        name="main", image=image, command=list(command), volume_mounts=[VolumeMount("conf", "/etc/conf/")]
    )
    spec = PodSpec(containers=[container], volumes=[Volume("conf", config_map=ConfigVolume("settings"))])
    found = read_setup(spec, lambda name: {"c.yaml": config} if config and name == "settings" else None)
    return found and (found.names, found.lease)


@pytest.mark.parametrize(
    ("command", "config", "expected"),
    [
        (["kube-scheduler", "--config=/etc/conf/c.yaml"], CONFIG, (("a", "b"), DEFAULT_LEASE)),
        (["kube-scheduler", "--config", "/etc/conf/c.yaml", "--leader-elect=false"], CONFIG, (("a", "b"), None)),
        (
            ["sh", "-c", "kube-scheduler --config=/etc/conf/c.yaml"],
            CONFIG + "leaderElection: {resourceName: own}",
            (("a", "b"), ("kube-system", "own")),
        ),
        (["kube-scheduler", "--scheduler-name=old"], None, (("old",), DEFAULT_LEASE)),
        (["kube-scheduler"], None, (("default-scheduler",), DEFAULT_LEASE)),
        (["kube-scheduler", "--config=/elsewhere.yaml"], CONFIG, (None, None)),
        (["kube-scheduler", "--config=/etc/conf/c.yaml"], "profiles: [", (None, None)),
        (["kube-scheduler", "--config=/etc/conf/c.yaml"], ALIAS_BOMB, (None, None)),
        (["nginx"], None, None),
        (["descheduler"], None, None),
    ],
)
def test_what_a_pod_serves(command, config, expected):
    assert setup(*command, config=config) == expected
