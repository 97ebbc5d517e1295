"""The stage graph, the run folder, and what is stale in it."""
