"""A made-up shop with a simulated log."""
