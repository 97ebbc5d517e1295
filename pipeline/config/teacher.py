"""The config's `teacher` section."""

from typing import Literal

from pydantic import Field

from pipeline.config.base import Section


class Teacher(Section):
    name: Literal["auto", "dinov2-small", "none"] = Field(
        "auto", description="The large model that teaches the small one, on this computer."
    )
