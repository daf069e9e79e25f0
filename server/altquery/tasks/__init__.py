"""Splits a history of queries into tasks."""
