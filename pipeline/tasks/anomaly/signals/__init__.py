"""Unusual sound and motion: a window's distance from the nearest normal state."""
