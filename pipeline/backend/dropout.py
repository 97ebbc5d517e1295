"""Views of a model that share its weights, but not Dropout's hidden random state."""

from collections.abc import Callable

from pipeline.backend.frameworks import keras, tf


def with_seeded_dropout(model: keras.Model, seed: int, step: tf.Variable) -> keras.Model:
    """Its masks depend on the seed, the step, the layer and the replica alone, so resuming repeats them."""

    def seeded(layer: keras.layers.Dropout) -> Callable[[tf.Tensor], tf.Tensor]:
        place = model.layers.index(layer)

        def drop(x: tf.Tensor) -> tf.Tensor:
            key = tf.stack([tf.constant(seed, tf.int64), step])
            for part in (place, tf.distribute.get_replica_context().replica_id_in_sync_group):
                key = tf.random.fold_in(key, tf.cast(part, tf.int64))
            shape = layer._get_noise_shape(x)
            return tf.nn.experimental.stateless_dropout(x, layer.rate, key, noise_shape=shape)

        return drop

    return _view(model, seeded)


def without_dropout(model: keras.Model) -> keras.Model:
    return _view(model, lambda layer: tf.identity)


def _view(
    model: keras.Model, stand_in: Callable[[keras.layers.Dropout], Callable[..., tf.Tensor]]
) -> keras.Model:
    def share(layer: keras.layers.Layer) -> keras.layers.Layer:
        if isinstance(layer, keras.layers.Dropout):
            return keras.layers.Activation(stand_in(layer), name=layer.name)
        return layer

    if not any(isinstance(layer, keras.layers.Dropout) for layer in model.layers):
        return model
    return keras.models.clone_model(model, clone_function=share)
