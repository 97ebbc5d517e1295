"""Samples from a board's serial port, a line each, as Edge Impulse's data forwarder takes them."""
