"""From the rows of a log to the searches that people meant."""
