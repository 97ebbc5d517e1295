"""Motion and vibration, as a kind of input."""
