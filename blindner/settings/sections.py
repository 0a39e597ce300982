"""Every setting: its name, type, default and help."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A group of settings that one stage reads."""


class SignificanceSettings(Section, frozen=True):
    test: Annotated[
        Literal["auto", "bootstrap", "t-test", "randomisation"],
        Meta(
            description="The paired test. auto is the bootstrap, or randomisation where "
            "documents are too few for it."
        ),
    ] = "auto"
    resamples: Annotated[int, Meta(ge=100, le=10**6, description="Resamples for a test.")] = 10_000
    correction: Annotated[
        Literal["none", "holm"],
        Meta(description="Correct the marks over all of a table's comparisons with the baseline."),
    ] = "none"
