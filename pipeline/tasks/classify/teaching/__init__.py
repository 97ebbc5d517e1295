"""A large model labels the photos, doubts their labels, and teaches the small one."""
