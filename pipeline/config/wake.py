"""The config's `wake` section."""

from pydantic import Field

from pipeline.config.base import Section


class Wake(Section):
    false_alarms_an_hour: float = Field(
        1,
        ge=0.001,
        le=100,
        description="How often a wake word may fire in sound like data.negatives. It sets the threshold.",
    )
