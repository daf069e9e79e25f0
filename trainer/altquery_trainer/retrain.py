"""trial without the newest rows -> compare with the serving bundle on them -> train on all -> publish."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from altquery.bundle.contents import Bundle
from altquery.bundle.shelf import CURRENT, publish
from altquery.bundle.store import read_bundle
from altquery.errors import AltqueryError
from altquery.settings import ClusterSettings
from altquery_trainer.evaluate.contest import Figure, contest
from altquery_trainer.evaluate.held_out import inputs_with, new_rows
from altquery_trainer.evaluate.searches import from_log, judged
from altquery_trainer.evaluate.settings import ContestSettings, EvalSettings
from altquery_trainer.inputs import Inputs, log_digest
from altquery_trainer.progress import say
from altquery_trainer.settings import DataSettings, ModelSettings
from altquery_trainer.train import train
from altquery_trainer.weights.held_out import hold_out

SCORED_SHARE = 0.5  # of the new rows. The trial learns from the others, so what they teach is tested.


class NotPublished(AltqueryError):
    """The candidate is worse than the serving bundle, or cannot be shown not to be."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Nothing was published. {cause}")


def retrain(
    store: Path,
    inputs: Inputs,
    data: DataSettings,
    models: ModelSettings,
    cluster: ClusterSettings,
    settings: ContestSettings,
) -> str:
    """Returns the id that was published. A store with no bundle takes any."""
    with TemporaryDirectory(prefix="altquery-") as scratch:
        if (store / CURRENT).is_symlink():
            serving = read_bundle(store / CURRENT)
            figures = _try_out(serving, inputs, data, models, cluster, Path(scratch, "trial"))
            shown = "".join(f"\n  {figure}" for figure in figures)
            if any(figure.challenger < figure.holder - settings.tolerance for figure in figures):
                raise NotPublished(
                    f"The trial is more than {settings.tolerance:g} below the bundle {serving.id}:{shown}"
                )
            say(f"The trial is no worse than the bundle {serving.id}:{shown}")
        train(inputs, data, models, cluster, Path(scratch, "candidate"))
        return publish(Path(scratch, "candidate"), store)


def _try_out(
    serving: Bundle,
    inputs: Inputs,
    data: DataSettings,
    models: ModelSettings,
    cluster: ClusterSettings,
    out: Path,
) -> list[Figure]:
    _check_comparable(serving, inputs)
    rows = inputs.rows.with_columns(held=_scored_rows(serving, inputs.rows, models.seed))
    ids = inputs.snapshot.ordered_ids if inputs.snapshot else []
    searches = from_log(serving.parts, rows, ids, EvalSettings.most_searches, models.seed)
    if serving.parts.target and not judged(searches):
        raise _cannot_compare("None of the newest searches has a click on a document of the index.")
    say(f"Training a trial bundle without the {rows['held'].sum():,} newest rows.")
    earlier = inputs_with(rows.filter(~pl.col("held")).drop("held"), inputs, data, cluster)
    train(earlier, data, models, cluster, out)
    if not (figures := contest(serving, read_bundle(out), searches, cluster, models.seed)):
        raise _cannot_compare("The serving bundle neither searches nor suggests.")
    return figures


def _check_comparable(serving: Bundle, inputs: Inputs) -> None:
    if serving.parts.privacy.by_tenant != inputs.by_tenant:
        raise _cannot_compare("Only one of the two bundles would keep tenants apart.")
    if serving.parts.target and not inputs.snapshot:
        raise _cannot_compare("The serving bundle was trained with --index, and this one is not.")


def _scored_rows(serving: Bundle, rows: pl.DataFrame, seed: int) -> pl.Expr:
    """Marks the newest of the rows that the serving bundle has not learned from."""
    new = rows.clear()
    if len(rows) and log_digest(rows) != serving.report.log_digest:
        new = rows.with_row_index().filter(new_rows(serving, rows)[0])
    if new.is_empty():
        raise _cannot_compare(f"No row of the log is new to the bundle {serving.id}.")
    later = hold_out(new, seed, SCORED_SHARE)[1]
    if later.is_empty():
        raise _cannot_compare(f"Too few rows of the log are new to the bundle {serving.id}.")
    return pl.int_range(pl.len()).is_in(later["index"].cast(pl.Int64).implode())


def _cannot_compare(cause: str) -> NotPublished:
    return NotPublished(
        f"{cause} To publish with no comparison, run `altquery train` and `altquery publish`."
    )
