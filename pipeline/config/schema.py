"""Every config key, with its default and its meaning."""

from typing import Literal

from pydantic import Field

from pipeline.config.anomaly import Anomaly
from pipeline.config.answers import Answers
from pipeline.config.augment import Augment
from pipeline.config.base import Section
from pipeline.config.data import Data
from pipeline.config.input import Input, Stream
from pipeline.config.model import Model
from pipeline.config.report import Report
from pipeline.config.target import Target
from pipeline.config.teacher import Teacher
from pipeline.config.training import Quantize, Train
from pipeline.config.wake import Wake


class Config(Section):
    seed: int = Field(0, ge=0, lt=2**31, description="Decides the splits and all randomness in training.")
    task: Literal["auto", "classify", "anomaly", "find", "wake"] = Field(
        "auto", description="What the model is to do. `auto` tells it from the data."
    )
    data: Data = Data()
    input: Input = Input()
    model: Model = Model()
    teacher: Teacher = Teacher()
    augment: Augment = Augment()
    train: Train = Train()
    quantize: Quantize = Quantize()
    answers: Answers = Answers()
    anomaly: Anomaly = Anomaly()
    stream: Stream = Stream()
    wake: Wake = Wake()
    target: Target = Target()
    report: Report = Report()
