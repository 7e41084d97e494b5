import subprocess
import sys
from pathlib import Path

from flicker.jit import sources


def test_the_digest_follows_imports_at_any_depth_and_nothing_else():
    files = {
        "kernel.py": "from flicker.near import (\n    A,\n)\nfrom flicker.folder import inner, B",
        "near.py": "from flicker.far import A\nfrom flicker.kernel import C",
        "far.py": "A = 1",
        "folder/__init__.py": "B = 1",
        "folder/inner.py": "C = 1",
        "folder/other.py": "D = 1",
    }
    Path("flicker/folder").mkdir(parents=True)

    def digest(edited=None):
        for name, text in files.items():
            Path("flicker", name).write_text(text + " + 1" * (name == edited))
        sources._read.cache_clear()
        return sources.sources_digest.__wrapped__(Path("flicker/kernel.py"), Path())

    assert [name for name in files if digest(name) == digest()] == ["folder/other.py"]


def test_a_kernel_is_compiled_again_after_a_constant_changes_elsewhere():
    Path("flicker").mkdir()
    Path("user.py").write_text(
        "from flicker.jit import kernel\nfrom flicker.constant import VALUE\n"
        "@kernel\ndef value():\n    return VALUE\n"
    )
    program = (
        "import pathlib, flicker, flicker.jit.sources as s; flicker.__path__.append('flicker'); "
        "s.sources_digest.__wrapped__.__defaults__ = (pathlib.Path(),); "
        "pathlib.Path('flicker/jit.py').touch(); import user; print(user.value())"
    )
    for value in ("1", "22"):
        Path("flicker/constant.py").write_text(f"VALUE = {value}")
        command = [
            sys.executable,
            "-P",
            "-c",
            "import flicker.jit, sys; sys.path.append('.'); " + program,
        ]
        assert subprocess.check_output(command, text=True).strip() == value
    assert len(list(Path("__pycache__").glob("user.value*.nbi"))) == 2
