"""Synthetic people, and a site where twelve of them have enrolled."""

from dataclasses import replace
from functools import cache

from handgate_models.catalogue import KIOSK_POSES
from handgate_models.matching import Matcher, load_starter, refit, template_of
from handgate_models.synthetic import SyntheticPerson
from handgate_models.takes import Take

POSES = KIOSK_POSES[:5]
ENROLLED = range(12)


def person(index):
    return SyntheticPerson(41, index)


def poses(index, visit=20, shown=POSES, **options):
    return person(index).take(shown, visit=visit, **options)


def signature(index, visit=20, **options):
    return person(index).signature(visit=visit, **options)


def both(poses_take, signature_take):
    return Take("right", poses_take.clips + signature_take.clips)


def changed(take, **changes):
    """Each change is a function from a clip to that field's new value."""
    clips = (replace(c, **{name: f(c) for name, f in changes.items()}) for c in take.clips)
    return replace(take, clips=tuple(clips))


@cache
def enrolment(index):
    return [poses(index, v) for v in range(3)] + [signature(index, v) for v in range(5)]


def gallery(people=ENROLLED):
    return {str(index): enrolment(index) for index in people}


@cache
def site_model():
    return refit(load_starter(), gallery()).model


def matcher_of(people=ENROLLED, model=None, **options):
    matcher = Matcher(model or site_model(), **options)
    matcher.add_all({name: template_of(takes) for name, takes in gallery(people).items()})
    return matcher
