"""Muon: momentum, orthogonalised, for convolution kernels."""

from typing import Any

from pipeline.backend.frameworks import keras, tf
from pipeline.backend.optimizers import adam_step

# Keller Jordan's quintic, which takes singular values near to 1 in few steps.
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 3
_ADAM_SHARE = 0.1  # of the learning rate
_ADAM_BETAS = (0.9, 0.99)


@keras.saving.register_keras_serializable("tinykiln")
class Muon(keras.optimizers.Optimizer):
    """Turns each convolution kernel by about `learning_rate` radians a step and keeps its norm.

    The fixed norm does weight decay's work. Every other variable takes an Adam step.
    """

    def __init__(
        self, learning_rate: float = 0.06, momentum: float = 0.8, name: str = "Muon", **kwargs: Any
    ) -> None:
        super().__init__(name=name, **kwargs)
        self._learning_rate = self._build_learning_rate(learning_rate)
        self.momentum = momentum

    def build(self, var_list: list[tf.Variable]) -> None:
        super().build(var_list)
        if getattr(self, "_built", False):
            return
        self._built = True
        self._means = [self.add_variable_from_reference(variable, "mean") for variable in var_list]
        self._squares = [self.add_variable_from_reference(variable, "square") for variable in var_list]

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable) -> None:
        index = self._index_dict[self._var_key(variable)]
        mean, square = self._means[index], self._squares[index]
        if is_turned(variable):
            velocity = self.momentum * mean + gradient
            mean.assign(velocity)
            outputs = variable.shape[3]
            direction = _orthogonalised(tf.reshape(gradient + self.momentum * velocity, (-1, outputs)))
            norm = tf.norm(variable)
            moved = variable - tf.reshape(direction, variable.shape) * (
                self.learning_rate * norm / outputs**0.5
            )
            variable.assign(moved * tf.math.divide_no_nan(norm, tf.norm(moved)))
        else:
            adam_step(
                variable,
                gradient,
                mean,
                square,
                steps_done=self.iterations,
                rate=self.learning_rate * _ADAM_SHARE,
                betas=_ADAM_BETAS,
                epsilon=1e-7,
            )

    def get_config(self) -> dict[str, Any]:
        rate = self._serialize_hyperparameter(self._learning_rate)
        return super().get_config() | {"learning_rate": rate, "momentum": self.momentum}


def is_turned(variable: tf.Variable) -> bool:
    """Whether Muon treats it as a convolution kernel."""
    return variable.shape.rank == 4 and variable.shape[3] > 1 and "depthwise_kernel" not in variable.name


def _orthogonalised(matrix: tf.Tensor) -> tf.Tensor:
    if matrix.shape[0] < matrix.shape[1]:
        return tf.transpose(_orthogonalised(tf.transpose(matrix)))
    a, b, c = _NEWTON_SCHULZ
    matrix /= tf.norm(matrix) + 1e-12
    for _ in range(_ITERATIONS):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = a * matrix + matrix @ (b * gram + c * (gram @ gram))
    return matrix
