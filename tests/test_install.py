"""flicker as users get it, outside the checkout."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest

import flicker

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_wheel_alone_runs_a_film_with_an_empty_path(sample, sample_results, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create("env")
    pip = (sys.executable, "-m", "pip", "--python", "env/bin/python")
    run(*pip, "wheel", "--no-deps", f"git+{ROOT.as_uri()}")
    run(*pip, "install", "--no-compile", *Path().glob("flicker_pose-*.whl"))
    assert not list(Path("env").glob("lib/*/site-packages/torch"))
    blas = {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}
    bare = {"PATH": ""} | blas  # other matrix kernels round differently
    said = run("env/bin/flicker", "run", sample, "--workers=2", env=bare, timeout=600)
    assert "72 frames" in said
    found = flicker.open_results("sample.poses.h5").people
    np.testing.assert_allclose(found.joints, sample_results.people.joints, atol=0.1)


def test_a_wheel_holds_the_weights():
    run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", ROOT)
    (wheel,) = Path("dist").iterdir()
    weights = {
        f"flicker/models/{name}"
        for name in ("default.npz", "large.npz", "paper.npz", "detector.onnx")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert weights <= set(archive.namelist())


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("name", ["my film.mp4", "$(shell touch x)`touch x`'\";.mp4", "-o.mp4"])
def test_make_passes_a_films_name_as_it_is(name, monkeypatch):
    for variable in ("MAKEFLAGS", "VENV"):
        monkeypatch.delenv(variable, raising=False)
    Path(".venv/bin").mkdir(parents=True)
    for path in ("pyproject.toml", ".venv/bin/python", ".venv/.run"):
        Path(path).touch()
    Path(".venv/bin/flicker").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    Path(".venv/bin/flicker").chmod(0o755)
    said = run("make", "-s", "-f", ROOT / "Makefile", "run", f"VIDEO={name}")
    assert said.splitlines() == ["run", "--", name]
    assert not Path("x").exists()
