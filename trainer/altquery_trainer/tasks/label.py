"""Gives every row of a log the number of its task."""

import numpy as np
import polars as pl

from altquery.tasks.model import TaskModel
from altquery.tasks.segment import segment
from altquery_trainer.tasks.histories import Encode, encoded, in_windows, varied_windows


def label_tasks(model: TaskModel, rows: pl.DataFrame, encode: Encode) -> pl.Series:
    """Task numbers from 1, never shared by two people. Null where there is no user or session."""
    placed = in_windows(rows)
    # A task is named by one of its rows. Most windows hold a single query, and need no model.
    names = np.full(len(rows), -1)
    names[placed["row"].to_numpy()] = placed.select(pl.col("row").min().over("window")).to_series().to_numpy()
    for window in encoded(varied_windows(placed), encode):
        window_rows = np.array(window.columns["row"])
        for task in segment(model, window.queries, window.vectors):
            names[window_rows[task]] = window_rows[task].min()
    return pl.Series("task", names).replace(-1, None).rank("dense").cast(pl.Int64)
