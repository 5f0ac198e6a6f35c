"""What `check --probe` predicts of a pull is what the kubelet then does, and what `explain` then says."""

from random import Random

import pytest
import yaml
from msgspec import Struct

from tests.e2e.faults import in_namespace
from tests.e2e.pull_combinations import combination

NAMESPACE = "generated-pulls"
COMBINATIONS = [combination(Random(seed), f"pull-{seed:03}") for seed in range(110)]


class Outcome(Struct):
    predicted: dict  # the report of `check`
    states: dict[str, dict]  # of each pod's container
    explained: dict  # the report of `explain`


def states_once_all_have_tried(lab):
    pods = lab.get("pods", "-n", NAMESPACE)["items"]
    states = {pod["metadata"]["name"]: pod["status"].get("containerStatuses", [{}])[0].get("state") for pod in pods}
    tried = all(state and state.get("waiting", {}).get("reason") != "ContainerCreating" for state in states.values())
    return tried and states


def observe(lab, predicted):
    states = lab.eventually(lambda: states_once_all_have_tried(lab), timeout=400, interval=2)
    return Outcome(predicted, states, lab.report("explain", "-n", NAMESPACE))


def is_doubted(outcome, pod):
    predicted, explained = (first_blocker(each, pod)["cause"] for each in (outcome.predicted, outcome.explained))
    return predicted != explained or (predicted is None) != ("running" in outcome.states[pod])


@pytest.fixture(scope="module")
def outcome(lab):
    items = [*(item for each in COMBINATIONS for item in each.prerequisites()), *(each.pod() for each in COMBINATIONS)]
    manifests = yaml.safe_dump_all(in_namespace(NAMESPACE, items))
    predicted = lab.report("check", "-f", "-", "--probe", input=manifests)
    try:
        lab.kubectl("create", "-f", "-", input=manifests)
        first = observe(lab, predicted)
        # In a crowd on a busy node, a pod may be caught between two states, or a first pull may time out.
        # A wrong prediction is still wrong when the pod starts alone.
        doubted = [each for each in COMBINATIONS if is_doubted(first, each.name)]
        if not doubted:
            return first
        lab.kubectl("delete", "pods", "-n", NAMESPACE, *(each.name for each in doubted))
        lab.apply(in_namespace(NAMESPACE, [each.pod() for each in doubted]))
        return observe(lab, predicted)
    finally:
        lab.kubectl("delete", "namespace", NAMESPACE, "--ignore-not-found")


def first_blocker(report, pod):
    about = (each for each in report["findings"] if pod == each["subject"]["name"] or pod in each["pods"])
    return next((each for each in about if each["impact"] == "blocking"), {"cause": None, "summary": "nothing blocks"})


def test_the_kubelet_pulls_exactly_what_check_lets_through(outcome):
    disagreements = []
    for each in COMBINATIONS:
        predicted, state = first_blocker(outcome.predicted, each.name), outcome.states[each.name]
        if ("running" in state) != (predicted["cause"] is None):
            disagreements.append(f"{each}\n  check: {predicted['summary']}\n  kubelet: {state}")
    assert not disagreements, "\n".join(disagreements)


def test_explain_names_the_predicted_cause(outcome):
    disagreements = []
    for each in COMBINATIONS:
        said = [first_blocker(report, each.name) for report in (outcome.predicted, outcome.explained)]
        if said[0]["cause"] != said[1]["cause"]:
            words = [f"{finding['cause']}: {finding['summary']}" for finding in said]
            disagreements.append(f"{each}\n  check: {words[0]}\n  explain: {words[1]}")
    assert not disagreements, "\n".join(disagreements)


def test_the_combinations_reach_every_outcome(outcome):
    assert {first_blocker(outcome.predicted, each.name)["cause"] for each in COMBINATIONS} >= {
        None,
        "pull-secret-missing",
        "pull-secret-malformed",
        "pull-secret-registry-mismatch",
        "pull-secret-not-attached",
        "registry-credentials-rejected",
        "image-not-found",
        "image-platform-mismatch",
    }
