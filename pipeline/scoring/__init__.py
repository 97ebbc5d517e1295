"""Running the exported files, and scoring their answers."""
