"""From a camera's frame to the model's input."""
