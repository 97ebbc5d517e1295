"""Photos as input."""
