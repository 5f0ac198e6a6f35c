"""Journals stay readable, and one that cannot be used is refused in a sentence."""

import json
from pathlib import Path

import pytest

from podtug.errors import InputError
from podtug.model.message import Ref
from podtug.repair.changes import Create, Edit, Patch
from podtug.repair.journal import JournalFile, Replaced, read_journal

SCHEMA_1 = Path(__file__).with_name("journal-schema-1.json")  # never to be rewritten
SERVER = "https://127.0.0.1:6443"
ENTRIES = [
    Replaced(Ref("Secret", "shop", "regcred"), "regcred.podtug-backup-a9e28047"),
    Patch(
        Ref("Deployment", "shop", "api"),
        "d0946106-dd8a-42f8-bab1-b6938b717b4d",
        (Edit("/spec/template/spec/imagePullSecrets", None, [{"name": "regcred"}]),),
    ),
    Create(Ref("ServiceAccount", "shop", "worker")),
]


@pytest.fixture
def path(tmp_path):
    copy = tmp_path / "journal.json"
    copy.write_bytes(SCHEMA_1.read_bytes())
    return copy


def test_schema_1_always_opens():
    journal = read_journal(SCHEMA_1)
    assert (journal.server, journal.context, journal.entries) == (SERVER, "lab", ENTRIES)


def test_schema_1_still_knows_the_secrets_that_it_wrote():
    secret = {"type": "Opaque", "data": {"b": "Yg==", "a": "YQ=="}}
    assert read_journal(SCHEMA_1).fingerprint(secret) == "29582824074f175e"


def test_a_change_made_again_becomes_the_newest(path):
    JournalFile(path, SERVER, "lab").record(ENTRIES[0])
    assert read_journal(path).entries == [*ENTRIES[1:], ENTRIES[0]]


def test_it_is_on_disk_before_the_first_change(tmp_path):
    assert read_journal(JournalFile(tmp_path / "new" / "journal.json", SERVER, None).path).entries == []


def test_a_newer_schema(path):
    path.write_text(json.dumps({"kind": "Journal", "schema": 2, "entries": "of another shape"}))
    with pytest.raises(InputError, match=r"schema 2, and this podtug reads 1\. Upgrade"):
        read_journal(path)


@pytest.mark.parametrize(
    "garbage", [b"\xff\x00", b"[]", b"a: b", b'{"kind": "Report", "schema": 2}', SCHEMA_1.read_bytes()[:200]]
)
def test_garbage_is_neither_read_nor_overwritten(path, garbage):
    path.write_bytes(garbage)
    with pytest.raises(InputError, match=r"is not a journal|is binary"):
        JournalFile(path, SERVER, None)
    assert path.read_bytes() == garbage


def test_an_unknown_kind(path):
    path.write_text(path.read_text().replace("ServiceAccount", "Gadget"))
    with pytest.raises(InputError, match="names the kind Gadget"):
        read_journal(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*No such file"):
        read_journal(tmp_path / "absent.json")


@pytest.mark.parametrize(
    ("name", "reason"),
    [(".", "not a regular file"), ("journal.json/inner.json", "is not a directory"), ("x" * 300, "name too long")],
    ids=["folder", "under-a-file", "long"],
)
def test_an_unwritable_path(path, name, reason):
    with pytest.raises(InputError, match=f"cannot write the journal .*{reason}"):
        JournalFile(path.parent / name, SERVER, None)


def test_another_clusters_journal(path):
    with pytest.raises(InputError, match=f"another cluster, {SERVER}"):
        JournalFile(path, "https://127.0.0.1:7443", None)
    assert path.read_bytes() == SCHEMA_1.read_bytes()
