"""The team's own rules, which override the models."""
