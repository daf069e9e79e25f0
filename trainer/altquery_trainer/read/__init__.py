"""Logs, documents and labels, as people save them."""
