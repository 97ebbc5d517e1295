"""From a model to what runs on the chip. Never imports `pipeline`."""
