"""Chooses the model and its input for the data and the board, before any training."""
