"""The compiler: .tflite -> typed graph -> kernels -> memory plan -> C. It never imports TensorFlow."""
