"""Trained weights that others publish: which files there are, and how to get them."""
