"""The bundle's look-up tables."""
