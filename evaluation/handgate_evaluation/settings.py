"""What an evaluation can be asked for. Light, because the command line imports it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from handgate_models.errors import HandgateError


class EvaluationError(HandgateError):
    """The recordings or the options don't allow this evaluation."""


class Protocol(StrEnum):
    PAPER = "paper"
    FRAMES = "frames"
    LATER_TAKE = "later-take"
    IMITATION = "imitation"


class ModelName(StrEnum):
    EXTRA_TREES = "extra-trees"
    EMBEDDING = "embedding"
    OPENMAX = "openmax"
    MATCHER = "matcher"


class FeatureSet(StrEnum):
    RAW = "raw"
    ANGLES = "raw+angles"
    DISTANCES = "raw+distances"
    FULL = "full"


@dataclass(frozen=True)
class Settings:
    protocol: Protocol
    models: tuple[ModelName, ...] = ()  # none: the protocol's default
    rename: Mapping[str, str] = field(default_factory=dict)
    subsample: float = 1.0
    moved: bool = False
    # The served matcher.
    starter: Path | None = None
    fpir: float = 0.01
    quick: bool = False
    # The paper's models.
    trees: int = 200
    epochs: int = 30
    ablation: bool = False
    export: bool = False
    # Where the folds run.
    jobs: int | None = None
    dask: str | None = None

    def __post_init__(self) -> None:
        later, imitation = (self.protocol is p for p in (Protocol.LATER_TAKE, Protocol.IMITATION))
        default = ModelName.MATCHER if later or imitation else ModelName.EXTRA_TREES
        chosen = tuple(model for model in ModelName if model in (self.models or (default,)))
        object.__setattr__(self, "models", chosen)
        if not 0 < self.subsample <= 1:
            raise EvaluationError("--subsample is a share of the frames: above 0, at most 1.")
        if not 0 < self.fpir < 1:
            raise EvaluationError("--fpir is a share of strangers, such as 0.01 for 1%.")
        if imitation and self.paper_models:
            raise EvaluationError("The paper's models know no signs. Leave out --model.")
        if self.moved and not later:
            raise EvaluationError("--moved moves later takes. Add --protocol later-take.")
        if self.ablation and later:
            raise EvaluationError("--ablation belongs to the protocols paper and frames.")
        if (self.ablation or self.export) and not self.paper_models:
            raise EvaluationError(
                "--ablation and --export are for the paper's models, such as --model extra-trees. "
                "`handgate train` builds the served matcher."
            )

    @property
    def paper_models(self) -> tuple[ModelName, ...]:
        return tuple(model for model in self.models if model is not ModelName.MATCHER)
