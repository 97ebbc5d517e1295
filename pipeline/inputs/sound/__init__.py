"""Sound, as a kind of input."""
