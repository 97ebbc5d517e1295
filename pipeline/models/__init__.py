"""The built-in models, and the way in for a user's own."""
