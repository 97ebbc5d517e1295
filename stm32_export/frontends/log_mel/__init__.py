"""From a frame of sound or vibration to the levels of its bands."""
