"""The command line, the Python API, make's steps, and what they print."""
