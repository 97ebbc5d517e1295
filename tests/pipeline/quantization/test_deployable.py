import pytest

from pipeline.backend.frameworks import keras
from pipeline.quantization.deployable import check_deployable
from stm32_export.errors import Error
from tests.pipeline.quantization.networks import chain, head, layers, mobile, network


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (layers.ELU(name="odd"), "no int8 operator"),
        (layers.Lambda(abs, name="odd"), "no int8 operator"),
        (layers.Conv2D(4, 1, activation="tanh", name="odd"), "'tanh'"),
        (layers.Conv2D(4, 1, groups=2, name="odd"), "groups=1"),
        (layers.ReLU(6, negative_slope=0.1, name="odd"), "keep one"),
        (layers.UpSampling2D(interpolation="bilinear", name="odd"), "nearest"),
        (layers.BatchNormalization(axis=1, name="odd"), "last axis"),
    ],
)
def test_a_layer_that_cannot_ship_is_refused_by_name(layer, cause):
    image = keras.Input((8, 8, 4))
    with pytest.raises(Error, match=f"'odd'.*{cause}"):
        check_deployable(keras.Model(image, head(layer(image))))


def test_every_refused_layer_is_listed_and_no_other_at_an_open_size():
    model = network(
        lambda x: chain(x, layers.ELU(name="first"), layers.Cropping2D(1, name="second"), mobile),
        (None, None, 3),
    )
    with pytest.raises(Error) as refusal:
        check_deployable(model)
    assert str(refusal.value).split("'")[1::2] == ["first", "second"]
