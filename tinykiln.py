"""From photos or recordings to an int8 model that fits and runs on an STM32."""

from pipeline.commands.api import compile, predict, run
from stm32_export.errors import Error

__all__ = ["Error", "compile", "predict", "run"]
