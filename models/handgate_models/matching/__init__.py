"""Says whose hand a take shows. Start reading at `pipeline`."""

from handgate_models.matching.features import template_of
from handgate_models.matching.matcher import Matcher
from handgate_models.matching.model import Model, load_starter
from handgate_models.matching.parameters import FEATURE_VERSION, REFIT_PEOPLE
from handgate_models.matching.quality import check_take
from handgate_models.matching.refitting import Refit, refit
from handgate_models.matching.starter import build_starter
from handgate_models.matching.template import Template

__all__ = [
    "FEATURE_VERSION",
    "REFIT_PEOPLE",
    "Matcher",
    "Model",
    "Refit",
    "Template",
    "build_starter",
    "check_take",
    "load_starter",
    "refit",
    "template_of",
]
