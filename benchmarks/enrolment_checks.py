"""How often enrolment refuses a second name, and a take by someone else.

python -m benchmarks.enrolment_checks FILE

FILE is a recording with `subject_id`, `take` and `role`.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from handgate_models.matching import Matcher, load_starter, refit, template_of
from handgate_sensor.recordings import read_recordings


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("path", type=Path)
    recorded = read_recordings(parser.parse_args().path).takes()
    by_role = defaultdict(lambda: defaultdict(list))
    for each in recorded:
        by_role[each.role][each.subject].append(each.take)
    enrolled, later = by_role["enroll"], by_role["probe"]
    starter = load_starter().without(each.take for each in recorded)
    templates = {person: template_of(takes) for person, takes in enrolled.items()}

    site = Matcher(refit(starter, enrolled).model)
    site.add_all(templates)
    found = [site.review(later[person][:3]).same_as == person for person in enrolled]
    print(f"Second names refused: {np.mean(found):.0%} of {len(found)}")

    empty = Matcher(starter)
    mixtures = [
        empty.review([*takes[:-1], enrolled[other][0]]).refusal is not None
        for person, takes in enrolled.items()
        for other in enrolled
        if other != person and _poses(takes[0]) & _poses(enrolled[other][0])
    ]
    print(f"Mixed enrolments refused: {np.mean(mixtures):.0%} of {len(mixtures)}")


def _poses(take):
    return {clip.pose for clip in take.clips}


if __name__ == "__main__":
    main()
