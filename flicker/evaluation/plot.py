"""Plots of reports: accuracy against radius or time (MODEC, Figures 4 and 5), and throughput."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from flicker.errors import UsageError, printable, require_extra
from flicker.files import check_output, writing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUFFIXES = (".png", ".jpg", ".pdf", ".svg")


def check_plot(path: Path, *, overwrite: bool) -> None:
    """Raise if the plot can't be written, so that this is known before a long evaluation."""
    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"{path}: a plot's name must end in {', '.join(_SUFFIXES)}")
    require_extra("plot", "matplotlib")
    check_output(path, overwrite=overwrite)


def plot_curves(report: dict[str, Any], title: str, path: Path, *, overwrite: bool) -> None:
    """Draw a curve for each kind of joint in a report."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4.8), layout="constrained")
    axes = figure.subplots()
    for name, figures in report["groups"].items():
        curve = figures["accuracy"]
        axes.plot(list(curve), list(curve.values()), label=f"{name} (AUC {figures['auc']:.1f})")
    axes.set(xlim=(1, 20), ylim=(0, 100), xticks=[1, 5, 10, 15, 20], ylabel="joints within it (%)")
    axes.set_xlabel("radius (hundredths of the torso's diagonal)")
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with writing(path, overwrite=overwrite) as partial:
        figure.savefig(partial, dpi=150)


def plot_bench(report: dict[str, Any], path: Path, *, overwrite: bool) -> None:
    """Draw a sweep's elbows and wrists against time, or a film's stages and scaling."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.4), layout="constrained")
    (_plot_sweep if "sweep" in report else _plot_film)(report, *figure.subplots(1, 2))
    title = f"{Path(report['input']).name} on {report['cpu']}"
    figure.suptitle(printable(title), parse_math=False)
    with writing(path, overwrite=overwrite) as partial:
        figure.savefig(partial, dpi=150)


def _plot_sweep(report: dict[str, Any], left: Axes, right: Axes) -> None:
    for axes, joints in ((left, "elbows"), (right, "wrists")):
        for method in dict.fromkeys(point["method"] for point in report["sweep"]):
            points = [point for point in report["sweep"] if point["method"] == method]
            times, shares = ([p[key] for p in points] for key in ("seconds_per_image", joints))
            axes.plot(times, shares, "o-", label=method)
        axes.set(xlim=0, ylabel=f"{joints} within radius 20 (%)")
        axes.set_xlabel("seconds an image of one person, from alpha 1 to all modes")
        axes.grid(alpha=0.3)
    right.legend()


def _plot_film(report: dict[str, Any], left: Axes, right: Axes) -> None:
    for key, label in (("p95", "95th percentile"), ("median", "median")):
        times = [1000 * stage["image"][key] for stage in report["stages"].values()]
        left.bar(list(report["stages"]), times, label=label)
    left.set_ylabel("ms an image on one core")
    workers, rates = (
        [row[k] for row in report["scaling"]] for k in ("workers", "frames_per_second")
    )
    right.plot(workers, [rates[0] * count for count in workers], ":", color="grey", label="ideal")
    right.plot(workers, rates, "o-", label="measured")
    right.set(xticks=workers, xlabel="workers and cores", ylim=0, ylabel="frames a second")
    left.legend()
    right.legend()
