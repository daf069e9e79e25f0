"""The sources of alternatives."""
