"""Noticing what is unusual, from normal data alone."""
