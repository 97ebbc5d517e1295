"""The results of `train`."""

from typing import ClassVar

from pipeline.results.base import File, Results


class Trained(Results):
    stage = "train"
    model_file: ClassVar = File("model.keras")
    history_file: ClassVar = File("history.csv")

    epochs: int
    steps: int
    best_epoch: int  # 0: the weights are as they came
    val_accuracy: float
    parameters: int
    seconds: float
    seconds_waited: float  # for batches
    weights_sha256: str | None = None  # of the file of ImageNet weights that it started from
    trained_on_validation: bool = False  # then no score on validation data says how good the model is
