"""From a log and an index to a bundle."""
