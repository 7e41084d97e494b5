"""A digest of all the source that a compiled kernel can depend on.

numba checks only a kernel's own file before it uses cached code. But constants and kernels from
other files are compiled in too, so stale code would run after they change.
"""

from __future__ import annotations

import hashlib
import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]
#: `from flicker... import names`, where the names may span lines in brackets.
_IMPORT = re.compile(rb"from (flicker[\w.]*) import (\([^)]*\)|.*)")


@cache
def sources_digest(file: Path, root: Path = _ROOT) -> str:
    """A short digest of a source file and of flicker's modules that it imports, at any depth."""
    sources, waiting = dict[Path, bytes](), [file]
    while waiting:
        if (path := waiting.pop()) not in sources:
            sources[path], imported = _read(path, root)
            waiting += imported
    return hashlib.sha256(b"".join(sources.values())).hexdigest()[:8]


@cache
def _read(file: Path, root: Path) -> tuple[bytes, list[Path]]:
    """A file's source, and the files of the modules that it imports."""
    source, imported = file.read_bytes(), []
    for module, names in _IMPORT.findall(source):
        path = root.joinpath(*module.decode().split("."))
        if not path.is_dir():
            imported.append(path.with_suffix(".py"))
        else:  # each name is one of the package's modules, or else comes from its __init__.py
            inside = (path / f"{name}.py" for name in re.findall(r"\w+", names.decode()))
            imported += [each if each.exists() else path / "__init__.py" for each in inside]
    return source, imported
