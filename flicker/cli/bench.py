"""`flicker bench`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from flicker.cli import options
from flicker.cli.output import as_json_text, print_json, print_table, say
from flicker.errors import FlickerError, UsageError


def command(
    source: Annotated[
        Path | None,
        Argument(metavar="[INPUT]", help="A film, or a dataset to sweep. [default: a sample film]"),
    ] = None,
    workers: Annotated[
        str | None, Option(metavar="N,N...", help="[default: 1, 2, 4 and so on to all cores]")
    ] = None,
    seconds: Annotated[float, Option(min=1, max=1e5, help="How much of the film to run.")] = 30,
    model: Annotated[
        str | None, Option(metavar="NAME|PATH", help="[default: default, and in a sweep paper too]")
    ] = None,
    detector: options.DetectorName = "builtin",
    detector_options: options.DetectorOptions = None,
    refine: options.Refine = True,
    compiling: Annotated[bool, Option(help="Also time a start that compiles kernels.")] = True,
    images: options.Images = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the report as JSON.")
    ] = None,
    compare: Annotated[Path | None, Option(metavar="FILE", help="An earlier report.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the report here.")] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Time each stage and each number of workers, or sweep the cascade's alpha on a dataset."""
    from flicker.bench import throughput
    from flicker.bench.sweep import sweep
    from flicker.datasets import Split, load_dataset
    from flicker.detection.options import split_options
    from flicker.evaluation.plot import check_plot, plot_bench
    from flicker.files import check_output, protect_inputs, writing

    earlier = throughput.read_report(compare) if compare else None
    counts = _counts(workers, throughput.usual_workers())
    if plot:
        check_plot(plot, overwrite=overwrite)
    if output:
        protect_inputs(output, *filter(None, [source]))
        check_output(output, overwrite=overwrite)
    if source and (source.is_dir() or source.suffix.lower() in (".mat", ".json")):
        dataset = load_dataset(source, images).part(Split.TEST).scored().reviewed()
        if not dataset.people:
            raise FlickerError(f"{dataset.path}: has no test people to score")
        report = sweep(dataset, [model] if model else ["default", "paper"], progress=not quiet)
    else:
        settings = {"model": model or "default", "refine": refine, "seconds": seconds}
        settings |= {"detector": detector, "detector_options": split_options(detector_options)}
        report = throughput.measure(
            source, counts, settings, compiling=compiling, progress=not quiet
        )
    if earlier:
        report["compared"] = throughput.compare(report, earlier)
    (print_json if as_json else _print)(report)
    if output:
        with writing(output, overwrite=overwrite) as partial:
            partial.write_text(as_json_text(report) + "\n", encoding="utf-8")
    if plot:
        plot_bench(report, plot, overwrite=overwrite)


def _counts(text: str | None, usual: list[int]) -> list[int]:
    words = (text or "").replace(",", " ").split()
    if not all(word.isdecimal() and len(word) < 5 and 0 < int(word) <= 1024 for word in words):
        raise UsageError(f"--workers takes numbers from 1 to 1024, such as 1,2,4, not {text!r}")
    return [int(word) for word in words] or usual


def _print(report: dict[str, Any]) -> None:
    versions = ", ".join(f"{name} {number}" for name, number in report["versions"].items())
    say(f"{report['cpu']}, {report['cores']} cores; {versions}")
    if "sweep" in report:
        say(f"{report['input']}: {report['people']:,} people, accuracy at radius 20")
        rows = [
            (method, "all modes" if alpha is None else str(alpha), elbows, wrists, 1000 * seconds)
            for method, alpha, elbows, wrists, seconds in map(dict.values, report["sweep"])
        ]
        print_table(("method", "alpha", "elbows", "wrists", "ms a person"), rows)
    else:
        _print_film(report)
    if compared := report.get("compared"):
        print_table(
            ("", "times as fast as before"), [*compared["times_as_fast"].items()] or [("-", "")]
        )
        if compared["other"]:
            say(f"the earlier report had other {', '.join(compared['other'])}")


def _print_film(report: dict[str, Any]) -> None:
    say("{input}: {frames:,} frames of {size[0]} x {size[1]}, {people:,} poses".format(**report))
    stages = [
        (name, *(1000 * seconds for unit in stage.values() for seconds in unit.values()))
        for name, stage in report["stages"].items()
    ]
    print_table(("on one core", "ms an image", "95th pct.", "ms a person", "95th pct."), stages)
    header = ("workers", "frames/s", "x real time", "speed-up", "efficiency", "serial", "peak MB")
    print_table(header, [list(row.values()) for row in report["scaling"]])
    starts = (f"{seconds:.1f} s {kind}" for kind, seconds in report["start_up_seconds"].items())
    say(f"to the first frame, not counted above: {', '.join(starts)}")
