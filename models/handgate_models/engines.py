"""The engines that a service can answer with. `Matcher` is the default, and their interface."""

from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from handgate_models.matching import Matcher

EngineName: TypeAlias = Literal["pairs", "paper"]


def engine_named(name: EngineName) -> "type[Matcher]":
    """Each is slow to import, and the settings need only their names."""
    if name == "paper":
        from handgate_models.paper.engine import PaperMatcher

        return PaperMatcher
    from handgate_models.matching import Matcher

    return Matcher
