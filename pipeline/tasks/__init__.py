"""What a model's outputs mean. Each task has a folder."""
