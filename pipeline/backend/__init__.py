"""Importing TensorFlow and Keras, where they run, and every workaround of them."""
