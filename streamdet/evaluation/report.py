"""The results on a terminal, and as JSON and one self-contained page in a folder."""

import base64
import io
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import jinja2
import rich.box
import rich.table
from matplotlib.figure import Figure
from rich.console import Console
from rich.text import Text

from streamdet.evaluation import plots, tables
from streamdet.evaluation.results import Case, Results, condition, grouped
from streamdet.evaluation.study import PROTOCOLS
from streamdet.evaluation.terms import TERMS
from streamdet.evaluation.variants import VARIANT_OF
from streamdet.recordings.drafts import replacing

JSON_NAME, PAGE_NAME = "results.json", "report.html"
_UNLIMITED_COLUMNS = 1000  # a figure that is cut short or wrapped is worse than a wide table


def print_tables(results: Results) -> None:
    console = Console(width=_UNLIMITED_COLUMNS, highlight=False, markup=False, emoji=False)
    shown = [tables.dwell_table(results), *tables.detail_tables(results)]
    for table in [*shown, *tables.mean_tables(results)]:
        console.print(table.title, style="bold")
        if table.note:
            console.print(table.note, style="dim")
        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for at, name in enumerate(table.header):
            grid.add_column(Text(name), justify="left" if at < table.labels else "right")
        for row in table.rows:
            grid.add_row(*map(Text, row))
        console.print(grid)
        console.print()
    console.print("\n".join(tables.legend(results)))


def write(results: Results, folder: Path) -> None:
    """The JSON goes first: hours of work must not hang on a picture."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, render in ((JSON_NAME, Results.to_json), (PAGE_NAME, page)):
        with replacing(folder / name) as draft:
            draft.write_text(render(results) + "\n", encoding="utf-8", errors="replace")


def page(results: Results) -> str:
    template = files(__package__).joinpath("report.html.j2").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    conditions = grouped(results.rows, lambda row: condition(row.case)).values()
    return environment.from_string(template).render(
        version=version("streamdet"),
        study=results.study,
        ipix=any(dwell.number for dwell in results.dwells),
        protocols={name: PROTOCOLS[name] for name in results.study.protocols},
        terms=TERMS,
        legend=tables.legend(results),
        dwells=tables.dwell_table(results),
        means=list(tables.mean_tables(results)),
        details=list(tables.detail_tables(results)),
        curves=[
            (_caption(rows[0].case), _embedded(plots.curves(rows, results.study.pfa)))
            for rows in conditions
        ],
        studies=[(_caption(case), _embedded(figure)) for case, figure in _studies(results)],
        pictures=[
            (
                f"{name}: {tables.method_name(picture.case)}, {_caption(picture.case)}",
                _embedded(plots.range_time(picture)),
            )
            for name, picture in results.pictures.items()
        ],
    )


def _studies(results: Results) -> Iterator[tuple[Case, Figure]]:
    varied = [mean for mean in results.means() if mean.case.method in VARIANT_OF]
    for means in grouped(varied, lambda mean: condition(mean.case)).values():
        yield means[0].case, plots.variants(means)
    rows = [row for row in results.rows if row.paper and not tables.is_variant(row.case)]
    for own in grouped(rows, lambda row: condition(row.case)).values():
        if len({row.dwell for row in own}) > 1 and own[0].case.protocol == "random":
            yield own[0].case, plots.by_dwell(own)


def _caption(case: Case) -> str:
    pols = "all polarizations" if case.pol == "all" else case.pol
    return f"{case.split}, {pols}, {case.observation_s} s"


def _embedded(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=120)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
