"""Completions for a prefix."""
