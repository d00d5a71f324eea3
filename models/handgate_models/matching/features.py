"""From takes to a template."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from handgate_models.catalogue import KIOSK_POSES, pose_key
from handgate_models.matching.gallery import Gallery
from handgate_models.matching.modalities import MODALITIES, modality_of
from handgate_models.matching.parameters import KEPT_TAKES
from handgate_models.matching.quality import stored_clips
from handgate_models.matching.template import Samples, Template, View
from handgate_models.takes import Clip, Hand, Take


def new_gallery() -> Gallery:
    return Gallery(lambda view, samples: MODALITIES[view.credential].sketch(samples))


def template_of(takes: Sequence[Take]) -> Template:
    """A person's reference, from their newest takes. Unusable takes add nothing."""
    return describe([(take.hand, stored_clips(take)) for take in takes])


def describe(takes: Sequence[tuple[Hand, Sequence[Clip]]]) -> Template:
    """The features of each take's usable clips."""
    found: dict[View, list[tuple[Clip, str, int]]] = defaultdict(list)
    kept: Counter[tuple[View, str]] = Counter()
    for number, (hand, clips) in reversed(list(enumerate(takes))):
        for clip in reversed(clips):
            view, pose = View(modality_of(clip).credential, hand, clip.device), pose_key(clip.pose)
            kept[view, pose] += 1
            # Unlabelled clips may be several poses.
            if kept[view, pose] <= KEPT_TAKES * (1 if pose else len(KIOSK_POSES)):
                found[view].append((clip, pose, number))
    views = {}
    for view in sorted(found):
        clips, poses, numbers = zip(*reversed(found[view]), strict=True)
        arrays, tracker = MODALITIES[view.credential].describe(clips, view.hand)
        views[view] = Samples(arrays, poses, numbers, tracker)
    return Template(views)
