import json
from collections import defaultdict

import polars as pl
import pytest

from handgate_models.matching import Matcher, load_starter, refit, template_of
from handgate_sensor.recordings import read_recordings
from tests.needs import shared_file
from tests.running import running_service
from tests.service.helpers import names


@pytest.mark.parametrize("name", ["poses-25", "signatures-44"])
def test_the_trained_service_scores_real_takes_as_the_offline_matcher_does(
    tmp_path, handgate, fit_here, name
):
    table = pl.read_parquet(shared_file(f"{name}.parquet"))
    subject = pl.col("subject_id")
    strangers_only_probe = (subject % 5 != 0) | (pl.col("role") == "probe")
    table.filter(subject <= 14, strangers_only_probe).write_parquet(
        path := tmp_path / "fold.parquet"
    )

    with running_service(tmp_path / "home") as site:
        handgate(site.env, "enroll", path, "--consent")
        assert handgate(site.env, "train").code == 0
        served = map(json.loads, handgate(site.env, "identify", path, "--json").out.splitlines())
        enrolled = names(site.admin)

    recorded, gallery = read_recordings(path).takes(), defaultdict(list)
    for each in recorded:
        if each.role == "enroll" and each.subject in enrolled:
            gallery[each.subject].append(each.take)
    assert len(gallery) >= 10
    matcher = Matcher(refit(load_starter(), gallery).model)
    matcher.add_all({person: template_of(takes) for person, takes in gallery.items()})
    probes = [each for each in recorded if each.role == "probe"]
    for answer, probe in zip(served, probes, strict=True):
        offline = matcher.identify(probe.take)
        assert (answer["decision"], answer["candidate"]) == (offline.outcome, offline.candidate)
        assert answer["score"] == pytest.approx(offline.score, abs=1e-5)
