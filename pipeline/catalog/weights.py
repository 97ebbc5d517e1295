"""The table of published weights. It imports no framework, so that a config is checked quickly."""

from dataclasses import dataclass

_KERAS = "https://storage.googleapis.com/tensorflow/keras-applications"


@dataclass(frozen=True)
class Weights:
    title: str
    file: str  # the publisher's name for it
    source: str  # a folder's URL, or a commit of `repository`
    sha256: str  # of the publisher's file
    shapes: str  # `shapes_digest` of it, which a copy that was saved again has too
    repository: str | None = None  # on Hugging Face

    @property
    def notice(self) -> str:
        """For a model that holds them. The teacher's weights are in none."""
        return (
            f"The weights of this model derive from those of {self.title} in Keras Applications, "
            "Copyright The TensorFlow Authors, licensed under the Apache License, Version 2.0 "
            "(https://www.apache.org/licenses/LICENSE-2.0). "
            "They were trained on ImageNet, and have been changed."
        )


IMAGENET = {
    ("mobilenet_v1", 0.25): Weights(
        "MobileNet v1 0.25",
        "mobilenet_2_5_224_tf_no_top.h5",
        f"{_KERAS}/mobilenet",
        "dbdb03ee2a22fd895301636cd328b234bb3a9952358f436d82f46b81e0d5b0bf",
        "b0e589fdfd22a1c2",
    ),
    ("mobilenet_v2", 0.35): Weights(
        "MobileNet v2 0.35",
        "mobilenet_v2_weights_tf_dim_ordering_tf_kernels_0.35_224_no_top.h5",
        f"{_KERAS}/mobilenet_v2",
        "df1c3db1d0d9193719c4c70f707c56f7021f999f825bdc57454c275cf6def19f",
        "5204082cd6194b46",
    ),
    ("mobilenet_v2", 0.5): Weights(
        "MobileNet v2 0.5",
        "mobilenet_v2_weights_tf_dim_ordering_tf_kernels_0.5_224_no_top.h5",
        f"{_KERAS}/mobilenet_v2",
        "279052de2cfa801003aa6cc25cc4d007d35dd0b76f06935268c79788b7642d05",
        "b5c2dd8944d2a087",
    ),
}

DINOV2 = Weights(
    "DINOv2-small",
    "model.safetensors",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    "0a0929cc204dc81e",
    repository="facebook/dinov2-small",
)

ALL = (*IMAGENET.values(), DINOV2)
