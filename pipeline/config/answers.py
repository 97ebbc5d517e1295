"""The config's `answers` section."""

from pydantic import Field

from pipeline.config.base import Section


class Answers(Section):
    threshold: float | None = Field(
        None, ge=0, le=1, description="The least confidence that is sure. Unset: chosen for the model."
    )
    min_accuracy: float | None = Field(
        None, ge=0, le=1, description="A run whose int8 test accuracy is below this share fails, as CI wants."
    )
