"""The command that completes a prefix."""
