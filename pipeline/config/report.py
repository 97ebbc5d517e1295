"""The config's `report` section."""

from pydantic import Field

from pipeline.config.base import Section


class Report(Section):
    samples: bool = Field(True, description="Whether the page shows some of your photos or recordings.")
