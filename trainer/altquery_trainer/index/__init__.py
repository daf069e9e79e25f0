"""What training reads of the index."""
