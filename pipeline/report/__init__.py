"""One self-contained page that tells what a run achieved, and what to try next."""
