"""From a float Keras model to one that trains as int8, and from that to a `.tflite`."""
