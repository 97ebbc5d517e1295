"""The config's `anomaly` section."""

from pydantic import Field

from pipeline.config.base import Section


class Anomaly(Section):
    false_alarms: float = Field(
        0.01, gt=0, le=0.5, description="The share of normal samples that may be flagged as unusual."
    )
