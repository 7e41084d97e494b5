import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from flicker.files import writing

WRITER = """
import os, pathlib, flicker.files
with flicker.files.writing(pathlib.Path("a"), overwrite=True) as partial:
    partial.write_text("half")
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_a_replaced_file_keeps_its_permissions(mode):
    (path := Path("a")).touch()
    path.chmod(mode)
    with writing(path, overwrite=True) as partial:
        partial.write_text("new")
        assert not partial.stat().st_mode & 0o077 & ~mode
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)


def test_a_killed_writers_file_is_removed_and_a_living_ones_is_not():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", WRITER], **pipes) as living,
        subprocess.Popen([sys.executable, "-c", WRITER], **pipes) as killed,
    ):
        for writer in (living, killed):
            writer.stdout.readline()
        killed.send_signal(signal.SIGKILL)
        killed.wait()
        with writing(Path("b"), overwrite=False) as partial:
            partial.touch()
        living.communicate(b"\n")
    assert sorted(os.listdir()) == ["a", "b"]
