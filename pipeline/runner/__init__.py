"""Decides what is stale in a run, and runs it."""
