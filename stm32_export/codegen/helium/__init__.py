"""What a core with Helium runs in place of a kernel: the same bytes, within the same memory plan."""
