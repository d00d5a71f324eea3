"""Enrolling people and recognising their takes, through the running service."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handgate.commands import admin
from handgate.commands.common import (
    AsJson,
    Columns,
    connect,
    note,
    plural,
    progress,
    read_takes,
)
from handgate_models.errors import HandgateError

if TYPE_CHECKING:
    from handgate_client import ServiceError
    from handgate_client.schemas import Answer
    from handgate_models.takes import Take
    from handgate_sensor.recordings import RecordedTake

app = typer.Typer()
app.add_typer(admin.app)

Recordings = Annotated[
    Path | None, typer.Argument(help="An ML2HP folder, or a CSV or Parquet table.")
]
Person = Annotated[str, typer.Argument(metavar="NAME")]
Subject = Annotated[str | None, typer.Option(help="Read only this subject_id.")]
Live = Annotated[bool, typer.Option("--live", help="Use the connected devices, not a recording.")]
Signs = Annotated[bool, typer.Option("--signature", help="With --live: sign in the air.")]

_ABOUT_ONE_REQUEST = (404, 409, 413, 422)


@app.command()
def enroll(
    path: Recordings = None,
    consent: Annotated[bool, typer.Option("--consent", help="Each person has agreed.")] = False,
    person: Annotated[str | None, typer.Option(help="The name; else each subject_id.")] = None,
    subject: Subject = None,
    add: Annotated[
        bool, typer.Option("--add", help="Add takes to people enrolled before.")
    ] = False,
    allow_duplicate: Annotated[
        bool, typer.Option("--allow-duplicate", help="Accept a hand enrolled under another name.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Wait for a refit if the gallery needs one.")] = True,
    live: Live = False,
    poses: Annotated[bool, typer.Option("--poses", help="With --live: poses only.")] = False,
    signature: Annotated[
        bool, typer.Option("--signature", help="With --live: a signature only.")
    ] = False,
    column: Columns = None,
) -> None:
    """Enrol one person, or everyone in a recording. Exits with 1 if anyone was refused."""
    from handgate_client import ServiceError

    if not consent:
        raise HandgateError("Enrolment stores biometric data. Ask each person, then add --consent.")
    _check_source(path, live, poses or signature)
    with connect() as client:
        if path:
            groups = _by_person(_select(path, column, "enroll", subject), person)
        elif person:
            client.prompts()  # find out now, and not after the takes, if the service refuses us
            groups = {person: _live_enrolment(poses, signature)}
        else:
            raise HandgateError("Give the person's name with --person.")
        refused = unready = 0
        advice: set[str] = set()  # said once, not for each of a hundred people
        for name, recorded in progress(list(groups.items()), "Enrolling"):
            sent = _thin(name, recorded)
            takes = [each.take for each in sent]
            try:
                if add:
                    result = client.add_takes(name, takes, allow_duplicate=allow_duplicate)
                else:
                    result = client.enroll(
                        name, takes, consent=True, allow_duplicate=allow_duplicate
                    )
            except ServiceError as error:
                if error.status not in _ABOUT_ONE_REQUEST:
                    raise
                refused += 1
                note(f"Refused {name!r}: {_explain(error, sent)}")
            else:
                holds = f"{plural(result.takes, 'take')} ({' and '.join(result.credentials)})"
                fresh = [line for line in result.advice if line not in advice]
                advice.update(fresh)
                if False in result.trials.values() and not (add or result.can_log_in):
                    unready += 1
                    print(f"Stored {holds} of {result.person}, who can't log in yet.", *fresh)
                else:
                    print(f"Enrolled {result.person} with {holds}.", *fresh)
        if len(groups) > 1:
            stored = f", {unready} in need of more takes" if unready else ""
            print(f"{len(groups) - refused - unready} enrolled{stored}, {refused} refused.")
        if wait and refused < len(groups) and client.rates().outgrown:
            note("Calibrating on the new gallery. --no-wait leaves that to the background.")
            print(client.train().summary)
    raise typer.Exit(1 if refused else 0)


@app.command()
def identify(
    path: Recordings = None,
    as_json: AsJson = False,
    subject: Subject = None,
    live: Live = False,
    signature: Signs = False,
    column: Columns = None,
) -> None:
    """Say who each take is, or that it is nobody enrolled."""
    _check_source(path, live, signature)
    with connect() as client:
        _answer_each(_probes(path, column, subject, signature), client.identify, as_json)


@app.command()
def verify(
    person: Person,
    path: Recordings = None,
    as_json: AsJson = False,
    subject: Subject = None,
    live: Live = False,
    signature: Signs = False,
    column: Columns = None,
) -> None:
    """Say whether each take is the named person."""
    _check_source(path, live, signature)
    with connect() as client:
        probes = _probes(path, column, subject, signature)
        _answer_each(probes, lambda take: client.verify(person, take), as_json)


def _check_source(path: Path | None, live: bool, picks_credential: bool) -> None:
    if (path is not None) == live:
        raise HandgateError("Give either the PATH of a recording, or --live.")
    if picks_credential and not live:
        raise HandgateError("--poses and --signature go with --live. A recording names its own.")


def _select(
    path: Path, columns: list[str] | None, role: str, subject: str | None
) -> "list[RecordedTake]":
    takes = read_takes(path, columns)
    if roles := {take.role for take in takes if take.role}:
        if role not in roles:
            found = ", ".join(sorted(roles))
            raise HandgateError(f"No row of {path} has the role `{role}`. Its roles: {found}.")
        odd = Counter(t.role for t in takes if t.role not in ("enroll", "probe", "unused"))
        for other, count in odd.items():
            note(f"Left out {plural(count, 'take')} whose role is {other or 'empty'!r}.")
        takes = [take for take in takes if take.role == role]
    if subject and not (takes := [take for take in takes if take.subject == subject]):
        raise HandgateError(f"{path} has no `{role}` takes with subject_id {subject}.")
    return takes


def _by_person(takes: "list[RecordedTake]", name: str | None) -> "dict[str, list[RecordedTake]]":
    subjects = {take.subject for take in takes}
    if name is not None and len(subjects) > 1:
        raise HandgateError(
            f"This recording has {len(subjects)} people. Pick one with --subject, or leave out "
            "--person to enrol each under their subject_id."
        )
    if name is None and None in subjects:
        raise HandgateError("These rows have no subject_id. Give the name with --person.")
    groups = defaultdict(list)
    for take in takes:
        groups[str(take.subject) if name is None else name].append(take)
    return groups


def _thin(name: str, takes: "list[RecordedTake]") -> "list[RecordedTake]":
    """A long recording gives more takes than one may enrol. Keep each hand's and pose's share."""
    from handgate_client.schemas import MAX_TAKES

    if len(takes) <= MAX_TAKES:
        return takes
    kinds = defaultdict(list)
    for each in takes:
        kinds[each.take.hand, frozenset(clip.pose for clip in each.take.clips)].append(each)
    share = max(MAX_TAKES // 2 // len(kinds), 1)
    kept = [each for kind in kinds.values() for each in kind[:: -(-len(kind) // share)]][:MAX_TAKES]
    note(f"{name!r} has {len(takes)} takes; using {len(kept)} spread evenly over them.")
    return kept


def _explain(error: "ServiceError", takes: "list[RecordedTake]") -> str:
    problem = error.problem
    if error.code == "name_taken":
        return "That name is enrolled already. Use --add for more takes, or delete the person."
    if problem.same_as:
        return f"This hand seems to be {problem.same_as}'s. If it isn't, add --allow-duplicate."
    if problem.take_index is not None:
        return f"take {takes[problem.take_index].name!r}: {error}"
    return str(error)


def _live_enrolment(poses: bool, signature: bool) -> "list[RecordedTake]":
    from handgate_sensor.recordings import RecordedTake
    from handgate_sensor.terminal import live_enrolment

    if poses == signature:
        takes = live_enrolment()
    else:
        takes = live_enrolment(("poses",) if poses else ("signature",))
    return [RecordedTake(None, str(number), None, take) for number, take in enumerate(takes, 1)]


def _probes(
    path: Path | None, columns: list[str] | None, subject: str | None, signature: bool
) -> "list[RecordedTake]":
    if path:
        return _select(path, columns, "probe", subject)
    from handgate_sensor.recordings import RecordedTake
    from handgate_sensor.terminal import live_take

    return [RecordedTake(None, "live", None, live_take(signature))]


def _answer_each(
    probes: "list[RecordedTake]", ask: "Callable[[Take], Answer]", as_json: bool
) -> None:
    from handgate_client import ServiceError

    uses = Counter((probe.subject, probe.name) for probe in probes)
    refused = False
    for probe in progress(probes, "Matching"):
        hand = probe.take.hand if uses[probe.subject, probe.name] > 1 else None
        label = "/".join(part for part in (probe.subject, probe.name, hand) if part)
        try:
            answer = ask(probe.take)
        except ServiceError as error:
            if error.status not in _ABOUT_ONE_REQUEST:
                raise
            refused = True
            note(f"Refused take {label!r}: {error}")
            continue
        if as_json:
            print(json.dumps({"take": label, "subject_id": probe.subject, **answer.model_dump()}))
        else:
            print(f"{label if label.isprintable() else ascii(label)}: {_in_words(answer)}")
    raise typer.Exit(1 if refused else 0)


def _in_words(answer: "Answer") -> str:
    if answer.decision == "retry":
        return f"retry ({answer.reason}). {answer.advice}"
    words = f"match, {answer.person}" if answer.person else "unknown"
    if answer.score is None or answer.threshold is None:
        return words
    nearest = "" if answer.person else f"nearest {answer.candidate}, "
    return f"{words} ({nearest}score {answer.score:.2f}, threshold {answer.threshold:.2f})"
