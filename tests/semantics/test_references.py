import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from podtug.semantics.references import (
    InvalidReference,
    parse_reference,
    strict_parse_error,
    try_reference,
)

HEX = "ab" * 32
DIGEST = f"sha256:{HEX}"
FORMAT = "invalid reference format"


def refusal(text):
    with pytest.raises(InvalidReference) as caught:
        parse_reference(text)
    return caught.value


@pytest.mark.parametrize(
    ("text", "canonical", "host", "qualified", "version"),
    [
        ("nginx", "docker.io/library/nginx", "docker.io", False, "latest"),
        ("myhost:5000", "docker.io/library/myhost:5000", "docker.io", False, "5000"),
        ("team/a__b--c.d:V1", "docker.io/team/a__b--c.d:V1", "docker.io", False, "V1"),
        ("index.docker.io/nginx", "docker.io/library/nginx", "docker.io", True, "latest"),
        ("registry-1.docker.io/nginx", "registry-1.docker.io/nginx", "registry-1.docker.io", True, "latest"),
        ("localhost/app", "localhost/app", "localhost", True, "latest"),
        ("Foo/bar", "Foo/bar", "Foo", True, "latest"),
        ("[::1]:5000/app", "[::1]:5000/app", "[::1]:5000", True, "latest"),
        ("my_host.com/app", "my_host.com/app", "", True, "latest"),
        (f"r.io:443/a/b:1@{DIGEST}", f"r.io:443/a/b:1@{DIGEST}", "r.io:443", True, DIGEST),
    ],
)
def test_normalises(text, canonical, host, qualified, version):
    image = parse_reference(text)
    assert (str(image), image.host, image.qualified, image.version) == (canonical, host, qualified, version)
    assert image.original == text


@pytest.mark.parametrize(
    ("text", "error", "why", "suggestion"),
    [
        ("", FORMAT, "it is empty", None),
        ("Nginx", f"{FORMAT}: repository name (library/Nginx) must be lowercase", "upper case (Nginx)", "nginx"),
        (
            "r.io/Team/app:RC1",
            f"{FORMAT}: repository name (Team/app) must be lowercase",
            "upper case (Team)",
            "r.io/team/app:RC1",
        ),
        ("r.io/MY_APP", f"{FORMAT}: repository name (MY_APP) must be lowercase", "upper case", None),
        ("My_Host.com/app", "repository name must be lowercase", "not a valid host name", None),
        ("my_host.com:5000/app", FORMAT, "not a valid host name", None),
        ("https://r.io/app:1", FORMAT, "it starts with a URL scheme", "r.io/app:1"),
        ("app:{{ .Values.x }}", FORMAT, "an unrendered template ({{ .Values.x }})", None),
        ("app:${TAG}", FORMAT, "an unexpanded variable (${TAG})", None),
        ("<registry>/app", FORMAT, "a placeholder (<registry>)", None),
        ("app:", FORMAT, "the tag after the colon is empty", None),
        ("app: 1", FORMAT, "it contains a space", None),
        ("app:1\n", FORMAT, "a line end", "app:1"),
        ("app\u200b", FORMAT, "U+200B", None),
        ("r.io/a//b", FORMAT, "stray slash", "r.io/a/b"),
        ("r.io/a___b", FORMAT, "misplaced punctuation (a___b)", None),
        ("r.io:http/app", FORMAT, "port after the registry host is not a number", None),
        ("r.io/p:443/x", FORMAT, "a port follows the repository path", None),
        ("me:pw@r.io/app", FORMAT, "an @ before the repository path", None),
        ("app:1.0+build", FORMAT, "the tag contains the character +", None),
        ("app:" + "1" * 129, FORMAT, "longer than 128", None),
        (f"app:{DIGEST}", FORMAT, "a colon instead of an @", f"app@{DIGEST}"),
        ("app@sha256:abc", FORMAT, "the digest has 3", None),
        (f"app@{DIGEST[:-1]}", "invalid checksum digest length", "the digest has 63", None),
        (f"app@sha256:{HEX.upper()}", "invalid checksum digest format", "upper case", f"app@{DIGEST}"),
        (f"app@md5:{HEX[:32]}", "unsupported digest algorithm", "(md5)", None),
        (HEX, f"invalid repository name ({HEX}), cannot specify 64-byte hexadecimal strings", "image ID", None),
        ("a" * 248, "repository name must not be more than 255 characters", "longer than 255", None),
    ],
)
def test_refuses_with_upstreams_text_and_a_reason(text, error, why, suggestion):
    caught = refusal(text)
    assert (str(caught), caught.suggestion) == (error, suggestion)
    assert why in caught.why
    assert try_reference(text) is None


@settings(deadline=None)
@given(st.lists(st.sampled_from([*"aB1./:@_-[]+ ", "r.io", "::1", DIGEST, "https://"]), max_size=8).map("".join))
def test_any_text_parses_stably_or_gets_a_true_reason(text):
    if image := try_reference(text):
        assert str(parse_reference(str(image))) == str(image)
    else:
        caught = refusal(text)
        assert "longer than 255" not in caught.why or len(text) > 240
        assert caught.suggestion is None or try_reference(caught.suggestion)


@pytest.mark.parametrize("unit", ["a", "a.", "a-", "a/", "{{", "_"])
def test_a_huge_name_gets_a_short_reason(unit):
    assert len(refusal(unit * 100_000).why) < 200


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("r.io/app:1", None),
        ("team/app:1", "repository name must be canonical"),
        ("docker.io/app:1", "repository name must be canonical"),
        ("[::1]/app", FORMAT),
        ("Foo/bar", f"{FORMAT}: repository name must be lowercase"),
        ("r.io/" + "a" * 251, "repository name must not be more than 255 characters"),
    ],
)
def test_the_strict_parse_speaks_the_older_dialect(text, error):
    assert try_reference(text)
    assert strict_parse_error(text) == error
