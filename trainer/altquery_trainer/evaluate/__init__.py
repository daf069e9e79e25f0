"""Plain search against altquery, through the serving pipeline."""
