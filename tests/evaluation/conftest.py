import pytest

from benchmarks.ml2hp_tree import generated_tree
from handgate_models.catalogue import KIOSK_POSES
from handgate_models.synthetic import SyntheticPerson
from handgate_sensor.recordings import RecordedTake, read_recordings, write_recordings

ROLES = {"e1": "enroll", "e2": "enroll", "e3": "enroll", "p1": "probe", "p2": "probe"}


@pytest.fixture(scope="session")
def visits(tmp_path_factory):
    """A table of seven synthetic people, with three takes to enrol and two to probe."""
    folder = tmp_path_factory.mktemp("visits")
    takes = (
        RecordedTake(
            str(i), name, role, SyntheticPerson(3, i).take(KIOSK_POSES[:3], visit=v, frames=12)
        )
        for i in range(1, 8)
        for v, (name, role) in enumerate(ROLES.items())
    )
    write_recordings(folder / "tree", takes)
    read_recordings(folder / "tree").table.write_parquet(folder / "visits.parquet")
    return folder / "visits.parquet"


@pytest.fixture(scope="session")
def ml2hp(tmp_path_factory):
    """Four synthetic people in ML2HP's own layout: no takes, no roles, and its damage."""
    with generated_tree(4, 12, tmp_path_factory.mktemp("ml2hp")) as tree:
        return tree
