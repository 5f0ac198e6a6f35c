"""Runs the installed program."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def podtug(*arguments, stdin=b"", program="podtug", cwd=ROOT):
    done = subprocess.run([BIN / program, *arguments], input=stdin, capture_output=True, cwd=cwd)
    assert b"Traceback" not in done.stderr
    return done.returncode, done.stdout.decode(), done.stderr.decode()
