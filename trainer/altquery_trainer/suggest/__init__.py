"""The tables that suggestions come from."""
