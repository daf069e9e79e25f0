"""Spelling correction, with word joining and splitting, from the words of the index."""
