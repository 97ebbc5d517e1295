"""From images to a quantized model: the config, the stages and the command line."""
