"""How real recordings fare in the daemon. Run from the checkout: python -m benchmarks.cutting"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from handgate_models.matching import Matcher, load_starter, template_of
from handgate_models.takes import SIGNATURE, Take
from handgate_sensor.cutting import Cutter
from handgate_sensor.cutting.postures import posture
from handgate_sensor.daemon import watch
from handgate_sensor.recordings import RecordedTake, read_recordings
from handgate_sensor.replay import ReplaySource
from tests.sensor.scenes import Scene, path_mm, ticks

KIOSK_NAMES = {"five": "OpenPalm", "index": "One", "l": "L", "ok": "OK", "c": "C"} | {
    name: name.title() for name in ("two", "three", "four")
}
SPARSENESS = 6  # poses-25 has about ten frames a second


def cut(take: Take, prompt: str, seconds: float) -> tuple[Take | None, float]:
    """What the cutter makes of the take with no labels, and when."""
    cutter = Cutter((prompt,))
    for frames in ticks(Scene().show(take, seconds).rows):
        if found := cutter.feed(frames):
            return found, frames.now_us / 1e6
    return None, np.inf


def agreement(name: str, recordings: list[RecordedTake]) -> None:
    matcher = Matcher(load_starter())
    enrolled = [r for r in recordings if r.role == "enroll" and int(str(r.subject)) % 5]
    for subject in {str(recorded.subject) for recorded in enrolled}:
        matcher.add(subject, template_of([r.take for r in enrolled if r.subject == subject]))
    probes = [recorded for recorded in recordings if recorded.role == "probe"]
    direct = [matcher.identify(recorded.take) for recorded in probes]
    replayed = [matcher.identify(take) for _, take in watch(ReplaySource(probes, speed=None))]
    pairs = zip(direct, replayed, strict=True)
    same = sum((a.outcome, a.person) == (b.outcome, b.person) for a, b in pairs)
    print(f"{name}: {same} of {len(probes)} probes decide the same replayed as sent directly")


def signatures(recordings: list[RecordedTake]) -> None:
    takes = [recorded.take for recorded in recordings if recorded.role == "probe"]
    whole = 0
    for take in takes:
        found, _ = cut(take, SIGNATURE, 3)
        whole += bool(found and path_mm(found.clips[0]) >= 0.9 * path_mm(take.clips[0]))
    print(f"signatures-44, cut as from a device: {whole} of {len(takes)} keep 90% of their path")


def holds(recordings: list[RecordedTake]) -> None:
    seconds = []
    for take in (recorded.take for recorded in recordings if recorded.role == "probe"):
        for clip in take.clips:
            if (prompt := KIOSK_NAMES.get(str(clip.pose).casefold())) and len(clip) >= 10:
                slowed = clip[np.arange(len(clip)).repeat(SPARSENESS)]
                seconds.append(cut(replace(take, clips=(slowed,)), prompt, 6)[1])
    waits = np.array(seconds)
    print(
        f"poses-25, cut as from a device: of {len(waits)} holds of kiosk poses, "
        f"{np.mean(waits < 2):.0%} are taken within 2 s and {np.mean(waits < 7):.0%} within 6 s"
    )


def plot(recordings: list[RecordedTake], path: Path) -> None:
    figure = Figure(figsize=(16, 12), layout="tight")
    figure.suptitle("Fingertip distances (mm) over time (s). Holds are shaded, a colour a take.")
    for axes, recorded in zip(figure.subplots(len(recordings)), recordings, strict=True):
        (clip,) = recorded.take.clips
        times = np.asarray(clip.timestamps_us)
        axes.plot((times - times[0]) / 1e6, posture(clip.joints), ".", markersize=1)
        axes.set_ylabel(recorded.name)
        for number, (_, take) in enumerate(
            watch(ReplaySource([recorded], speed=None, labels=False))
        ):
            for hold in take.clips:
                start, end = np.asarray(hold.timestamps_us)[[0, -1]] / 1e6
                axes.axvspan(start, end, color=f"C{number}", alpha=0.25)
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--plot", type=Path, help="where to draw the cuts of gemini-stream")
    arguments = parser.parse_args()
    sets = {
        name: read_recordings(arguments.data / f"{name}.parquet").takes()
        for name in ("poses-25", "digits-38", "signatures-44")
    }
    for name, recordings in sets.items():
        agreement(name, recordings)
    signatures(sets["signatures-44"])
    holds(sets["poses-25"])
    if arguments.plot:
        plot(read_recordings(arguments.data / "gemini-stream.parquet").takes(), arguments.plot)
