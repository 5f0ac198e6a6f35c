import pytest

from podtug.semantics.yaml_documents import load_documents


def test_values_read_as_kubernetes_reads_them():
    (document,) = load_documents("a: [12:30, 2024-05-01, 0644, 1.5, yes, '1', ~, =, !!str 2]\n80: x")
    assert document.value == {"a": ["12:30", "2024-05-01", 420, 1.5, True, "1", None, "=", "2"], "80": "x"}


def test_a_broken_document_does_not_stop_the_others():
    first, broken, last = load_documents("# note\na: 1\n---\nb: 1\nc: d: hunter2\n---\n---\ne: 1\n")
    assert [first.line, broken.line, last.line] == [2, 5, 8]
    assert broken.fault.startswith("is not valid YAML")
    assert "hunter2" not in broken.fault
    assert last.value == {"e": 1}


def test_anchors_and_merges():
    (document,) = load_documents("a: &a {p: 1, q: 1}\nb: {q: 2, <<: *a}")
    assert document.value["b"] == {"p": 1, "q": 2}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (BOMB, "100,000 values"),
        ("- " * 100_000, "100 levels"),
        ("a: &a [*a]", "anchor"),
        ("a: {{ .Values.a }}", "template"),
        ("a: \x00", "control character"),
    ],
    ids=["bomb", "deep", "cycle", "template", "binary"],
)
def test_refusals_say_why(text, why):
    (document,) = load_documents(text)
    assert why in document.fault


def test_a_repeated_key_is_noted_and_an_overridden_one_is_not():
    (document,) = load_documents("a: &a {p: 1}\nb:\n  <<: *a\n  p: 2\n  q: 1\n  q: 2\n")
    assert (document.value["b"], document.repeats) == ({"p": 2, "q": 2}, (("q", 6, False),))


def test_directives_are_passed_over():
    assert [each.value for each in load_documents("# note\n%YAML 1.1\n---\na: 1\n")] == [{"a": 1}]
