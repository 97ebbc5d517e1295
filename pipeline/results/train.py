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
