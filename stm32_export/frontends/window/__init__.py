"""From a motion sensor's values to scaled levels."""
