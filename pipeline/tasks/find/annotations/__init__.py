"""Boxes and points, as the tools for annotating photos export them."""
