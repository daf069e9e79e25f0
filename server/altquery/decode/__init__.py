"""Drives the generators through a model host, and turns their symbols into text."""
