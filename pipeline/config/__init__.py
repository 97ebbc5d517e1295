"""The config: its schema, and reading it from YAML and the command line."""
