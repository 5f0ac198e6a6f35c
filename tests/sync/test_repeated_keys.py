import pytest

from podtug.errors import InputError
from podtug.sync.rules import read_config


def test_a_scope_that_is_given_twice_is_refused(tmp_path):
    path = tmp_path / "rules.yaml"
    path.write_text("version: 1\nrules:\n- source: a/b\n  toNamespaces: [x]\n  toNamespaces: [z]\n")
    with pytest.raises(InputError, match=r"rules\.yaml:5: toNamespaces is given twice"):
        read_config(str(path))
