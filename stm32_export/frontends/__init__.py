"""The C from a sensor's values to the model's input: one folder for each front end."""
