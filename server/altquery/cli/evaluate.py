"""The command that compares plain search with altquery."""
