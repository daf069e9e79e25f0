"""An evaluation as JSON, as TREC files, and as one page that needs nothing else."""

from collections.abc import Iterable
from pathlib import Path

import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined

from altquery.bundle.store import MANIFEST
from altquery.errors import BadInput
from altquery_trainer.evaluate import plots
from altquery_trainer.evaluate.evaluation import Evaluation
from altquery_trainer.evaluate.report import Report
from altquery_trainer.evaluate.runs import scores
from altquery_trainer.evaluate.tables import is_significant, signed, tables

PAGE = "report.html"


def prepare_folder(folder: Path) -> None:
    """Before the work, so that a wrong folder does not waste it."""
    if (folder / MANIFEST).exists():
        raise BadInput(f"{folder} holds a bundle. Give --out another folder.")
    folder.mkdir(parents=True, exist_ok=True)


def write_files(evaluation: Evaluation, folder: Path) -> None:
    (folder / "report.json").write_bytes(to_json(evaluation.report))
    (folder / PAGE).write_text(to_html(evaluation.report), "utf-8")
    for name, run in evaluation.runs.items():
        _write_trec(
            folder / f"{name}.run",
            (
                (search, "Q0", key, rank, score, name)
                for search, ranking in run.rankings.items()
                for rank, (key, score) in enumerate(scores(ranking).items(), 1)
            ),
        )
    if evaluation.runs:
        judgments = ((s.id, 0, key, grade) for s in evaluation.searches for key, grade in s.relevant.items())
        _write_trec(folder / "scored.qrels", judgments)


def to_json(report: Report) -> bytes:
    return orjson.dumps(report, option=orjson.OPT_INDENT_2)


def to_html(report: Report) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["plots"] = plots
    templates.filters |= {"signed": signed, "figure": "{:.3f}".format, "amount": "{:,.0f}".format}
    templates.tests["significant"] = is_significant
    return templates.get_template(f"{PAGE}.jinja").render(report=report, tables=tables(report))


def _write_trec(path: Path, lines: Iterable[tuple[object, ...]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for line in lines:
            # Spaces part the columns, so those inside an id are escaped.
            file.write(" ".join("%20".join(str(cell).split()) for cell in line) + "\n")
