"""Generated C, built and run: on the host, in QEMU, and as a self-test for a board."""
