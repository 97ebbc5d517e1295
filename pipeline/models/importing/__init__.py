"""Reading the user's own Keras file."""
