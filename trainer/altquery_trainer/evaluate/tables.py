"""A report's figures as tables, for the terminal and the page alike."""

from dataclasses import dataclass
from typing import TypeAlias

from altquery_trainer.evaluate.compare import LEVEL, Comparison
from altquery_trainer.evaluate.drift import FIRST
from altquery_trainer.evaluate.report import Report

Row: TypeAlias = tuple[str | int | float, ...]

_COMPARED = ("Change", "95% CI", "p", "Helped", "Hurt")


@dataclass(frozen=True)
class Table:
    title: str
    headings: tuple[str, ...]
    rows: list[Row]


def tables(report: Report) -> dict[str, list[Table]]:
    """By section. One with nothing to show is not here."""
    sections = {
        "search": _search(report),
        "sources": _sources(report),
        "context": [_context(report)],
        "drift": [_drift(report)],
        "suggestions": [_suggestions(report)],
        "degraded": [Table("Degraded answers", ("Cause", "Answers"), list(report.degraded.items()))],
    }
    return {name: found for name, found in sections.items() if any(table.rows for table in found)}


def is_significant(comparison: Comparison) -> bool:
    return comparison.p is not None and comparison.p < 1 - LEVEL


def signed(value: float) -> str:
    return f"{value:+z.3f}"


def _search(report: Report) -> list[Table]:
    return [
        Table(
            f"{kind.capitalize()} queries: {part.searches:,} searches, {part.judged:,} of them judged",
            ("Measure", "Plain", "altquery", *_COMPARED),
            [(name, *_compared(comparison)) for name, comparison in part.measures.items()],
        )
        for kind, part in report.search.items()
    ]


def _sources(report: Report) -> list[Table]:
    return [
        Table(
            f"Sources on {kind} queries: nDCG@10 (* p < 0.05)",
            ("Source", "Alone", "Against plain", "Left out", "Against the mix"),
            [(name, *_outcome(each.alone), *_outcome(each.left_out)) for name, each in worth.items()],
        )
        for kind, worth in report.sources.items()
    ]


def _context(report: Report) -> Table:
    rows: list[Row] = [(name, *_compared(comparison)) for name, comparison in report.context.items()]
    return Table("What context adds: nDCG@10", ("Context", "Without", "With", *_COMPARED), rows)


def _drift(report: Report) -> Table:
    return Table(
        f"Blind feedback, by relevant documents in the first {FIRST}: MAP@100",
        ("Relevant", "Queries", "Plain", "Helped", "Hurt", "Guarded", "Helped", "Hurt"),
        [
            (
                row.relevant,
                row.plain_feedback.queries,
                *_moved(row.plain_feedback),
                *_moved(row.guarded_feedback),
            )
            for row in report.drift
        ],
    )


def _suggestions(report: Report) -> Table:
    rows: list[Row] = [(k, each.prefixes, each.mrr, each.no_answer) for k, each in report.suggestions.items()]
    return Table("Suggestions", ("Queries", "Prefixes", "MRR@10", "No answer"), rows)


def _compared(comparison: Comparison) -> Row:
    interval = f"±{comparison.interval[1] - comparison.change:.3f}" if comparison.interval else ""
    p = "" if comparison.p is None else "<.001" if comparison.p < 0.001 else f"{comparison.p:.3f}"
    change, *counts = _moved(comparison)
    return (comparison.before, comparison.after, change, interval, p, *counts)


def _moved(comparison: Comparison) -> Row:
    return signed(comparison.change), comparison.helped, comparison.hurt


def _outcome(comparison: Comparison | None) -> Row:
    if not comparison:
        return "", ""
    return comparison.after, signed(comparison.change) + (" *" if is_significant(comparison) else "")
