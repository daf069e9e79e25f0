"""The options that say how input files are written."""

from dataclasses import dataclass
from typing import Literal

from altquery.option import option

DateOrder = Literal["auto", "day-first", "month-first"]


@dataclass(frozen=True)
class ReadSettings:
    column: tuple[str, ...] = option(
        (), "ROLE=NAME for a column with an unusual name, such as query=Suchbegriff. ROLE= ignores a column."
    )
    tenant_column: str = option("", "Log column whose values keep counts, clicks and neighbours apart.")
    encoding: str = option("utf-8", "Encoding of text files, such as cp1252 or utf-16.")
    date_order: DateOrder = option(
        "auto", "How to read 01/02/2024. With auto, a log whose dates fit both orders is refused."
    )
