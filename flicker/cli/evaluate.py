"""`flicker eval`."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from flicker.cli import options
from flicker.cli.output import print_json, print_table, say
from flicker.errors import UsageError, printable


class Part(StrEnum):
    TEST = "test"
    VALIDATION = "validation"
    TRAIN = "train"
    ALL = "all"


class Baseline(StrEnum):
    MEAN_POSE = "mean-pose"
    MEAN_CLUSTER = "mean-cluster"


class Armlets(StrEnum):
    PLAIN = "plain"
    AUGMENTED = "augmented"
    POSTERIOR = "posterior"


def command(
    path: Annotated[
        Path, Argument(metavar="DATASET", help="FLIC, COCO or YOLO labels, or their folder.")
    ],
    model: Annotated[
        str | None, Option(metavar="NAME|PATH", help="default, large, paper, or a model file.")
    ] = None,
    detect: Annotated[
        bool, Option("--detect", help="Use the detector's torsos; a missed person is wrong.")
    ] = False,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Score this CSV or COCO results file.")
    ] = None,
    baseline: Annotated[Baseline | None, Option(help="Score one of the paper's baselines.")] = None,
    armlets: Annotated[
        Armlets | None, Option(help="Score a model's armlets alone, up to this stage.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Plot accuracy against radius.")
    ] = None,
    errors: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write each person's errors here.")
    ] = None,
    worst: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw the people with most error.")
    ] = None,
    split: Annotated[
        Part | None, Option(help="The part to score. [default: test, or all if none is stated]")
    ] = None,
    swap: Annotated[
        bool, Option(help="Forgive mistaking front for back, as the paper does.")
    ] = True,
    refine: options.Refine = True,
    alpha: options.Alpha = None,
    cascade: options.UseCascade = True,
    detector: options.DetectorName = "builtin",
    detector_options: options.DetectorOptions = None,
    model_labels: options.ModelLabels = False,
    negatives: options.Negatives = None,
    images: options.Images = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Score a model, a baseline or a file of predictions against labelled people."""
    from flicker.armlets.alone import Stage
    from flicker.datasets import Split, load_dataset, load_negatives
    from flicker.datasets.predictions import load_predictions
    from flicker.detection.options import split_options
    from flicker.estimation.estimator import PoseEstimator
    from flicker.estimation.model_file import is_shipped, load_armlet_model, load_hog_model
    from flicker.evaluation import predictors
    from flicker.evaluation.average_precision import average_precision
    from flicker.evaluation.mistakes import save_errors, worst_sheet
    from flicker.evaluation.parts import ALL, choose, default_split
    from flicker.evaluation.plot import check_plot, plot_curves
    from flicker.evaluation.report import (
        answered_poses,
        detected_poses,
        false_people,
        score,
        submitted_poses,
    )
    from flicker.files import check_output, protect_inputs, writing
    from flicker.pictures import save_drawing
    from flicker.skeleton import UPPER_BODY

    if sum(map(bool, (predictions, baseline, armlets, detect))) > 1:
        raise UsageError("choose one of --predictions, --baseline, --armlets and --detect")
    if predictions and model:
        raise UsageError("--predictions needs no --model")
    if (negatives or detector_options or detector != "builtin") and not detect:
        raise UsageError("--negatives and --detector need --detect")
    if plot:
        check_plot(plot, overwrite=overwrite)
    for output, suffixes in ((errors, (".csv",)), (worst, (".png", ".jpg"))):
        if output:
            if output.suffix.lower() not in suffixes:
                raise UsageError(f"{output}: its name must end in {' or '.join(suffixes)}")
            protect_inputs(output, *filter(None, [predictions]))
            check_output(output, overwrite=overwrite)
    everyone = load_dataset(path, images)
    own = not is_shipped(model or "default") or detector.lower().endswith(".onnx")
    part = split or default_split(everyone, fitted=own or baseline == Baseline.MEAN_POSE)
    given, estimator, skeleton = None, None, UPPER_BODY  # the papers' baselines have no legs
    if predictions:
        given = load_predictions(predictions, everyone)
        skeleton = given.skeleton
    elif not (baseline or armlets):
        estimator = PoseEstimator(
            model or "default",
            refine,
            detector=detector,
            detector_options=split_options(detector_options),
            alpha=alpha,
            cascade=cascade,
        )
        skeleton = estimator.skeleton
    everyone = everyone.with_skeleton(skeleton)
    chosen = choose(everyone, part, model_labels=model_labels)
    dataset, splits = chosen.scored, list(Split) if part == ALL else [Split(part)]
    empty = load_negatives(negatives, *splits) if negatives else []

    extra, found = {}, None
    if predictions and given:
        method, answers = predictions.name, predictors.from_file(given, dataset)
        found = submitted_poses(given) if given.by_picture else None
    elif estimator:
        method = model or "default"
        answers = predictors.by_model(dataset, estimator, detect=detect, progress=not quiet)
        if detect:
            found = detected_poses(
                estimator, answers, {**chosen.part.by_picture(), **chosen.part.splits}
            )
        if empty:
            extra = {"false_people_per_picture": false_people(estimator, empty)}
    elif armlets:
        method, loaded = (
            f"{armlets} armlets of {model or 'paper'}",
            load_armlet_model(model or "paper"),
        )
        answers = predictors.by_armlets(dataset, loaded, Stage(armlets), progress=not quiet)
    elif baseline == Baseline.MEAN_POSE:
        method, answers = baseline, predictors.mean_pose(everyone, dataset)
    else:
        method = Baseline.MEAN_CLUSTER
        paper = load_hog_model(model or "paper", "the mean-cluster baseline")
        answers = predictors.mean_cluster(dataset, paper, progress=not quiet)
    report: dict[str, Any] = {"dataset": str(everyone.path), "split": chosen.name, "method": method}
    report |= {"detect": detect, "left_out": chosen.left_out}
    report |= score(dataset, answers, swap=swap) | extra
    if found is None:
        report |= average_precision(chosen.part, answered_poses(dataset, answers), dataset.people)
    else:
        report |= average_precision(chosen.part, found, chosen.part.people)
    if as_json:
        print_json(report)
    else:
        _print(report)
    if plot:
        title = printable(f"{Path(method).name} on {everyone.path.name} ({chosen.name})")
        plot_curves(report, title, plot, overwrite=overwrite)
    if errors:
        with writing(errors, overwrite=overwrite) as partial:
            save_errors(dataset, answers.joints, partial, swap=swap)
    if worst:
        with writing(worst, overwrite=overwrite) as partial:
            save_drawing(worst_sheet(dataset, answers.joints, swap=swap), partial)


def _print(report: dict[str, Any]) -> None:
    people, answered, sides = report["people"], report["answered"], report["own_sides"]
    say(f"{report['method']} on {report['dataset']}: {people:,} people ({report['split']})")
    if report["left_out"]:
        say("not scored: " + ", ".join(f"{n:,} {why}" for why, n in report["left_out"].items()))
    radii = (5, 10, 15, 20)
    print_table(
        ("joint", *(f"radius {radius}" for radius in radii), "AUC"),
        [
            (name, *(figures["accuracy"][radius] for radius in radii), figures["auc"])
            for name, figures in report["groups"].items()
        ],
    )
    say(
        "PCP: "
        + ", ".join(f"{limb.replace('_', ' ')}s {n:.2f}" for limb, n in report["pcp"].items())
    )
    say(
        "OKS {oks:.3f}; AP {ap:.1f}, at 0.5 {ap50:.1f}, at 0.75 {ap75:.1f}; AR {ar:.1f}".format(
            **report
        )
    )
    backs = f" ({sides['back']:.1f}% of {sides['back_views']} back views)" * (
        sides["back_views"] > 0
    )
    say(f"own left and right: {sides['all']:.1f}%{backs}")
    if report["detect"] or answered < people:
        word = "found" if report["detect"] else "answered"
        say(f"{word}: {answered:,} of {people:,} ({answered / people:.1%}); the rest are wrong")
    for key, label in (
        ("false_people_per_picture", "false people per picture: {:.3f}"),
        (
            "drawn_wrists",
            "drawn wrists that are right: {0[precision]:.1f}%; "
            "right wrists that are drawn: {0[recall]:.1f}%",
        ),
        ("calibration_error", "calibration error: {:.3f}"),
        ("ms_per_person", "time per person: {:.2f} ms"),
    ):
        if key in report:
            say(label.format(report[key]))
