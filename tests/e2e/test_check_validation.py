"""`check` refuses the objects that a server-side dry run refuses, and no others."""

import json
import re

from tests.predict.slips import ACCEPTED, REFUSED


def test_check_and_a_dry_run_refuse_the_same_objects(lab, tmp_path):
    lab.make_namespaces("validation")
    objects = [each for _, each in REFUSED] + ACCEPTED
    for index, each in enumerate(objects):
        name = f"case{index:02}" + each["metadata"]["name"][6:]  # a long name keeps its length
        (tmp_path / f"{index:02}.json").write_text(json.dumps(each | {"metadata": {"name": name}}))
    passed = lab.kubectl("create", "--dry-run=server", "-o", "name", "-n", "validation", "-f", tmp_path, check=False)
    theirs = set(range(len(objects))) - {int(each) for each in re.findall(r"/case(\d\d)", passed)}
    findings = lab.report("check", "-n", "validation", "-f", tmp_path)["findings"]
    denied = (each for each in findings if each["cause"] == "admission-denied")
    assert {int(each["subject"]["name"][4:6]) for each in denied} == theirs == set(range(len(REFUSED)))
