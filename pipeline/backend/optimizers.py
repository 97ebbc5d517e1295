"""What Keras' optimizers lack: a full list of their state, and an Adam that is quick to trace."""

from pipeline.backend.frameworks import keras, tf


def optimizer_state(optimizer: keras.optimizers.Optimizer) -> list[tf.Variable]:
    """Its `variables` leaves out the rate, and Nadam's running product."""
    unlisted = [value for value in vars(optimizer).values() if isinstance(value, tf.Variable)]
    return [*optimizer.variables, *unlisted]


def adam_step(
    variable: tf.Variable,
    gradient: tf.Tensor,
    mean: tf.Variable,
    square: tf.Variable,
    *,
    steps_done: tf.Tensor,
    rate: tf.Tensor,
    betas: tuple[float, float],
    epsilon: float,
) -> None:
    powers = tf.unstack(tf.pow(betas, tf.cast(steps_done + 1, tf.float32)))
    tf.raw_ops.ResourceApplyAdam(
        var=variable.handle,
        m=mean.handle,
        v=square.handle,
        beta1_power=powers[0],
        beta2_power=powers[1],
        lr=rate,
        beta1=betas[0],
        beta2=betas[1],
        epsilon=epsilon,
        grad=gradient,
    )


class _OneOperation(keras.optimizers.Optimizer):
    """Keras' own step takes forty operations a variable, and longer to trace than the model does."""

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable) -> None:
        if self.amsgrad:
            super().update_step(gradient, variable)
            return
        index = self._index_dict[self._var_key(variable)]
        adam_step(
            variable,
            gradient,
            self._momentums[index],
            self._velocities[index],
            steps_done=self.iterations,
            rate=self.learning_rate,
            betas=(self.beta_1, self.beta_2),
            epsilon=self.epsilon,
        )


@keras.saving.register_keras_serializable("tinykiln")
class Adam(_OneOperation, keras.optimizers.Adam):
    pass


@keras.saving.register_keras_serializable("tinykiln")
class AdamW(_OneOperation, keras.optimizers.AdamW):
    pass
