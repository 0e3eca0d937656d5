"""`streamdet evaluate`: a table, JSON and an HTML report from labelled recordings."""

import itertools
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._cluster import cluster_option, mapper
from streamdet.cli._labels import effort_option, labelled_files, seed_option
from streamdet.cli._options import given
from streamdet.cli._sizes import size_options
from streamdet.errors import StreamdetError

if TYPE_CHECKING:
    from streamdet.training.labelling import Labelled


def _words(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Any:
    """Repeated and comma-separated values alike, or None if there are none."""
    return tuple(word.strip() for text in texts for word in text.split(",") if word.strip()) or None


def _sets(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    """One set of comma-separated values for each time that the option is given."""
    return tuple(_words(context, option, (text,)) or ("",) for text in texts) or None


def _seconds(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    words = _words(context, option, texts)
    return words and tuple(click.FLOAT.convert(word, option, context) for word in words)


@click.command(short_help="Measure Pd and the realised false-alarm rate.")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME|PATH",
    help="Repeat it to compare. Protocols that train fit cascade and graph afresh.  "
    "[default: default; cascade where a protocol trains]",
)
@click.option(
    "--protocol",
    "protocols",
    multiple=True,
    callback=_words,
    metavar="NAME,...",
    help="bundle, chronological, leave-one-out, or random, which leaks.  [default: bundle]",
)
@click.option(
    "--train",
    multiple=True,
    callback=_sets,
    metavar="DWELL,...",
    help="Train on these, by IPIX number or file name. Repeat it for more sets.",
)
@click.option(
    "--test",
    multiple=True,
    callback=_words,
    metavar="DWELL,...",
    help="With --train: test on these.  [default: the others]",
)
@click.option(
    "--rivals",
    multiple=True,
    callback=_words,
    metavar="NAME,...",
    help="cfar, fractal, tri-hull, tf-hull, compression, tree, knn, svm, mlp, logistic, bayes, "
    "xgboost, lenet, dccnn, all or none.  [default: cfar]",
)
@click.option("--ablation", is_flag=True, help="Also train the cascade without each feature.")
@click.option(
    "--paper",
    type=click.Choice(["deep-forest", "graph", "both"]),
    help="Start from the settings of a paper's main tables, and its sizes scaled by --effort.",
)
@click.option(
    "--study",
    "smaller",
    multiple=True,
    callback=_words,
    metavar="NAME,...",
    help="In place of the main tables: panes, scanners, depth, members, dwells, polarizations "
    "or all.",
)
@size_options
@click.option("--pfa", type=float, metavar="P", help="The set false-alarm rate.  [default: 1e-2]")
@click.option(
    "--observation",
    "observations_s",
    multiple=True,
    callback=_seconds,
    metavar="SECONDS,...",
    help="[default: 0.512]",
)
@click.option(
    "--pol",
    "pols",
    multiple=True,
    callback=_sets,
    metavar="HH,VV|all",
    help="Polarizations used together. Repeat it for more.  [default: each live one, and all]",
)
@click.option(
    "--gap",
    "gap_s",
    type=float,
    metavar="SECONDS",
    help="Between training and test in one dwell.  [default: a window's span and 5 s]",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for results.json and report.html.  [default: a new evaluation-N]",
)
@click.option("--force", is_flag=True, help="Replace earlier results in that folder.")
@click.option("--json", "as_json", is_flag=True, help="Print the JSON in place of the tables.")
@seed_option
@effort_option
@cluster_option
@labelled_files
def command(
    files: list[Labelled],
    paper: str | None,
    smaller: tuple[str, ...] | None,
    sizes: dict[str, Any],
    out: Path | None,
    force: bool,
    as_json: bool,
    cluster: str | None,
    **choices: Any,
) -> None:
    """Measure Pd and the realised false-alarm rate on recordings whose targets are known.

    IPIX dwells and simulated files carry their labels. For others give --target-cell.
    """
    from streamdet.evaluation import report
    from streamdet.evaluation.evaluate import evaluate
    from streamdet.evaluation.study import Study
    from streamdet.training.sizes import Sizing

    out = out or next(p for n in itertools.count(1) if not (p := Path(f"evaluation-{n}")).exists())
    presets = _presets(out, paper, smaller)
    choices["sizing"] = Sizing.of(choices["effort"], paper is not None, **sizes)
    studies = {folder: Study(**preset | _tidied(**choices)) for folder, preset in presets.items()}
    for folder in studies:
        _check_folder(folder, (report.JSON_NAME, report.PAGE_NAME), force)
    # The graph paper names its dwells, so going backwards finds a missing one before hours pass.
    for folder, study in reversed(studies.items()):
        with mapper(cluster) as spread:
            results = evaluate(files, study, spread)
        report.write(results, folder)
        if as_json:
            click.echo(results.to_json())
        else:
            report.print_tables(results)
        click.echo(f"Wrote {folder / report.PAGE_NAME} and {folder / report.JSON_NAME}", err=True)


def _presets(out: Path, paper: str | None, smaller: tuple[str, ...] | None) -> dict[Path, Any]:
    """The settings of each report, by its folder."""
    from streamdet.evaluation.study import PAPERS, STUDIES, check_among

    names = tuple(STUDIES) if smaller == ("all",) else smaller or ()
    check_among("study", names, tuple(STUDIES))
    chosen = {name: STUDIES[name] for name in names}
    chosen = (
        chosen or {name: PAPERS[name] for name in PAPERS if paper in (name, "both")} or {"": {}}
    )
    return {out / name if len(chosen) > 1 else out: preset for name, preset in chosen.items()}


def _tidied(models: tuple[str, ...], rivals: Any, pols: Any, **others: Any) -> dict[str, Any]:
    from streamdet.evaluation.study import RIVALS

    rivals = {("all",): RIVALS, ("none",): ()}.get(rivals, rivals)
    pols = pols and tuple(tuple(dict.fromkeys(pol.upper() for pol in each)) for each in pols)
    return given(models=models or None, rivals=rivals, pols=pols, **others)


def _check_folder(folder: Path, names: tuple[str, ...], force: bool) -> None:
    """Finds out now, and not after the work, that the results have nowhere to go."""
    for name in names:
        if (folder / name).exists() and not force:
            raise StreamdetError(f"{folder / name} exists: name another --out, or give --force")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise StreamdetError(f"cannot write to {folder}: {error.strerror}") from None
