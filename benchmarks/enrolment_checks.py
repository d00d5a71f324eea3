"""What the checks at enrolment refuse, and whether the FNIR that a site states holds.

python -m benchmarks.enrolment_checks FILE

FILE is a recording with `subject_id`, `take` and `role`. People whose `subject_id` divides by 5 are
the strangers.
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
    offered, later = by_role["enroll"], by_role["probe"]
    starter = load_starter().without(each.take for each in recorded)

    empty = Matcher(starter)
    reviews = {person: empty.review(takes) for person, takes in offered.items()}
    report("Enrolments refused", [review.refusal for review in reviews.values()])
    report("Trial logins failed", [False in review.trials.values() for review in reviews.values()])
    enrolled = {p: takes for p, takes in offered.items() if int(p) % 5 and not reviews[p].refusal}
    strangers = [takes[0] for person, takes in later.items() if int(person) % 5 == 0]
    pairs = [(person, take) for person in enrolled for take in strangers]
    alike = [(p, take) for p, take in pairs if _poses(take) & _poses(enrolled[p][0])]
    report(
        "Mixed enrolments refused", [empty.review([*enrolled[p][:-1], t]).refusal for p, t in alike]
    )

    site = Matcher(refit(starter, enrolled).model)
    site.add_all({person: template_of(takes) for person, takes in enrolled.items()})
    own = [(person, take) for person in enrolled for take in later[person]]
    report("Second names refused", [site.review(later[p][:3]).same_as == p for p in enrolled])
    report("Own added takes refused", [site.review([take], p).refusal for p, take in own])
    for label, tries in (("Strangers'", pairs), ("With a shared pose, strangers'", alike)):
        report(f"{label} takes added", [not site.review([take], p).refusal for p, take in tries])

    stated = next(rates.fnir for rates in site.expected_rates() if rates.people)
    report(f"FNIR stated {stated:.1%}, measured", [site.identify(t).person != p for p, t in own])


def report(label, outcomes):
    print(f"{label}: {np.mean(list(map(bool, outcomes))):.1%} of {len(outcomes)}")


def _poses(take):
    return {clip.pose for clip in take.clips}


if __name__ == "__main__":
    main()
