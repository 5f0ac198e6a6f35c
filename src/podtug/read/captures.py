"""Knows the file that `kubectl get ... > FILE` leaves when it fails."""

import re

from podtug.model.report import Unseen

_FAILURE = (
    rb"Error from server \(Forbidden\): .* cannot (?:list|get) .*|error: You must be logged in .*"
    rb"|Unable to connect to the server.*|The connection to the server .*|error: the server doesn't have a resource .*"
)
_LONGEST = 4096


def failed_capture(name: str, data: bytes) -> Unseen | None:
    if len(data) > _LONGEST:
        return None
    said = data.strip()
    if not said and name.endswith((".json", ".yaml", ".yml", "stdin")):
        return Unseen(what=name, why="it is empty", how="Make it again, or leave it out.")
    if said and all(re.fullmatch(_FAILURE, line) for line in said.splitlines()):
        why = f"it holds only kubectl's error: {said.splitlines()[0].decode(errors='replace')}"
        return Unseen(what=name, why=why, how="Make it again, or leave it out.")
    return None
