"""Guides a person through takes in a terminal."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from handgate_client.captures import ENROLMENT_PLAN
from handgate_models.catalogue import POSES
from handgate_models.decisions import Credential
from handgate_models.errors import HandgateError
from handgate_models.matching import Matcher, load_starter
from handgate_models.takes import SIGNATURE, Take
from handgate_sensor.cutting import Cutter
from handgate_sensor.installing import live_source
from handgate_sensor.source import Source

PATIENCE_S = 120  # for one take


def live_take(signature: bool = False) -> Take:
    with ready_devices() as source:
        (take,) = guide(source, [ENROLMENT_PLAN["signature" if signature else "poses"][0]])
    return take


def live_enrolment(credentials: Sequence[Credential] = ("poses", "signature")) -> list[Take]:
    with ready_devices() as source:
        return list(guide(source, [prompts for c in credentials for prompts in ENROLMENT_PLAN[c]]))


@contextmanager
def ready_devices() -> Iterator[Source]:
    with live_source() as source:
        if not source.wait_for_devices().streaming:
            raise HandgateError("No device is streaming. `handgate sensor doctor` says why.")
        yield source


def guide(source: Source, plan: Sequence[tuple[str, ...]]) -> Iterator[Take]:
    """A take for each entry of the plan. One that could not be enrolled is asked for again."""
    console = Console(stderr=True, markup=False, highlight=False)
    matcher, shown_before = Matcher(load_starter()), False
    for number, prompts in enumerate(plan, 1):
        while True:
            take = _take(source, prompts, f"Take {number} of {len(plan)}", shown_before, console)
            shown_before = True
            if (reason := matcher.review([take]).refusal) is None:
                break
            console.print(reason.advice)
        yield take


def _words_for(prompt: str) -> str | None:
    if prompt == SIGNATURE:
        return "write your secret word in the air"
    return f"{POSES[prompt].title}. {POSES[prompt].instruction}" if prompt in POSES else None


def _take(
    source: Source, prompts: tuple[str, ...], title: str, after_removal: bool, console: Console
) -> Take:
    cutter = Cutter(prompts, after_removal=after_removal)
    source.prompt(prompts)
    deadline = time.monotonic() + PATIENCE_S
    announced = None
    columns = BarColumn(bar_width=20), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True) as progress:
        bar = progress.add_task("", total=1)
        while (take := cutter.feed(source.read())) is None:
            live = cutter.live()
            if live.prompt and live.prompt != announced:
                announced, words = live.prompt, _words_for(live.prompt)
                console.print(f"{title}: {live.prompt}" + (f" ({words})" if words else ""))
            progress.update(bar, completed=live.progress, description=live.advice)
            if time.monotonic() > deadline:
                raise HandgateError(f"No take was finished in {PATIENCE_S} s. {live.advice}")
    return take
