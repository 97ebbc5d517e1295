"""From a frame of a machine's sound or vibration to its bands and the shape of its wave."""
