"""Training the two intent models: the team's categories, and Broder's three types."""
