"""The training loop, for float and fake-quantized models alike."""
