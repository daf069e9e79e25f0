"""What a query means: its thought vector, its intent and its task."""
