"""A large model on the laptop, whose answers the small one learns from."""
