"""What sound and motion share: recordings, their windows, and events."""
