"""Fits the task model, and labels a log with it."""
