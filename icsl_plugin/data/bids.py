"""What a name such as 'sub-01_task-rest_run-2_bold' says, as the BIDS specification defines it.

In a BIDS data set, descriptions such as ``participants.tsv`` are skipped, as are confounds and
physiological recordings if there are other series. A subject's files that differ in ``ses``,
``acq``, ``ce``, ``dir``, ``run`` or ``split`` can be the runs of one individual. If they differ in
anything else, the user must choose one kind. Confounds that were read from files are matched to the
recordings by these names, and an ambiguous match is an error.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from pathlib import Path

from ..errors import DataError
from .names import listing, quoted

# The specification's entities. These tell apart one person's recordings of one task:
RUN_KEYS = ("ses", "acq", "ce", "dir", "run", "split")
# These tell apart other recordings. CONN's names have a Condition where BIDS has a task.
_RECORDING_KEYS = ("sub", "sample", "task", "Condition", "tracksys", "nuc", "voi", "trc", "stain")
# And these tell apart versions or parts of one recording:
_VERSION_KEYS = (
    *("rec", "mod", "echo", "flip", "inv", "mt", "part", "proc", "hemi", "space", "recording"),
    *("chunk", "tpl", "cohort", "atlas", "seg", "scale", "res", "den", "label", "desc"),
)
_INDEX_KEYS = ("run", "echo", "flip", "inv", "split", "chunk")  # run-1 is run-01
_LABEL_KEYS = [k for k in (*RUN_KEYS, *_RECORDING_KEYS, *_VERSION_KEYS) if k not in _INDEX_KEYS]
_SPELLINGS = {"subject": "sub", "session": "ses", "condition": "Condition"}
_ENTITY = re.compile(
    r"(?:^|[\W_])(?:"
    rf"({'|'.join(_LABEL_KEYS)})-((?:[^\W_]|\+|(?<=\w)-(?=\d))+)|({'|'.join(_INDEX_KEYS)})-(\d+)"
    r"|((?i:run|ses|session))[-_ ]?(\d+)|((?<=ROI_)Subject|Condition)(\d+)"
    r")(?![^\W_])"
)


def entities(name: Hashable) -> dict[str, str]:
    """'run2' and 'Session_1' count too, though they are not BIDS."""
    return dict(map(_pair, _ENTITY.finditer(str(name))))


def _pair(match: re.Match[str]) -> tuple[str, str]:
    key, value = filter(None, match.groups())
    key = _SPELLINGS.get(key.lower(), key.lower())
    return key, str(int(value)) if key in _INDEX_KEYS else value


def without(name: Hashable, keys: Collection[str]) -> Hashable:
    if entities(name).keys().isdisjoint(keys):
        return name
    return _ENTITY.sub(lambda own: own[0] * (_pair(own)[0] not in keys), str(name)).strip("_-/ ")


def subject(name: Hashable) -> str:
    """Whose recording it is. Without a `sub`, all of the name but the run says so."""
    own = entities(name)
    return f"sub-{own['sub']}" if "sub" in own else str(without(name, RUN_KEYS))


def by_subject(names: Iterable[Hashable]) -> dict[str, list[Hashable]]:
    people: dict[str, list[Hashable]] = {}
    for name in names:
        people.setdefault(subject(name), []).append(name)
    return people


def is_called(name: Hashable, calls: Iterable[Hashable]) -> bool:
    """'sub-01' and 'task-rest' each call the file 'sub-01_task-rest_run-2'."""
    own = {str(name), subject(name), *(str(without(name, keys)) for keys in (RUN_KEYS, ["run"]))}
    return any(
        str(call) in own
        or (
            without(call, entities(call)) == "" and entities(call).items() <= entities(name).items()
        )
        for call in filter(str, calls)
    )


def require_in_its_folder(file: Path) -> None:
    own = entities(file.name)
    for folder in file.parts[-4:-1]:  # as in sub-01/ses-1/func
        key, _, label = folder.partition("-")
        is_named = key in ("sub", "ses") and f"{key}-" in file.name and label.isalnum()
        if is_named and own.get(key, label) != label:
            raise DataError(
                f"{file.name!r} lies in the folder {folder!r}, and the two differ in "
                f"{in_words([key])}. Rename or move the file."
            )


def differing(names: Iterable[Hashable]) -> list[str]:
    """The entities that these names do not all have alike."""
    found = list(map(entities, names))
    keys = dict.fromkeys(key for own in found for key in own)
    return [key for key in keys if len({own.get(key) for own in found}) > 1]


def in_words(keys: Sequence[str]) -> str:
    return f"the entity {listing(keys)}" if keys else "a part that is no entity"


def match_confounds(wanted: Sequence[Hashable], given: Sequence[Hashable]) -> list[Hashable]:
    """For each recording, the confounds with its name, or the only ones that agree with it."""
    tables, whose = by_subject(given), list(map(subject, wanted))
    nameless = all(own and "sub" not in own for own in map(entities, [*wanted, *given]))
    if nameless and len(set(whose)) == len(tables) == 1:  # one person's sessions
        tables = {whose[0]: list(given)}
    if lacking := [name for name, who in zip(wanted, whose, strict=True) if who not in tables]:
        raise DataError(
            f"There are no confounds for {listing(lacking)}: they are given for "
            f"{listing(given)}. Label them like the data."
        )
    found = [_agreeing(name, tables[who]) for name, who in zip(wanted, whose, strict=True)]
    users: dict[Hashable, Hashable] = {}
    for name, table in zip(wanted, found, strict=True):
        if keys := _recording_keys([first := users.setdefault(table, name), name]):
            raise DataError(
                f"The confounds {quoted(table)} would serve both {quoted(first)} and "
                f"{quoted(name)}, which differ in {in_words(keys)}. Give each its own."
            )
    return found


def _agreeing(name: Hashable, theirs: list[Hashable]) -> Hashable:
    if name in theirs:
        return name
    # An entity that only one side has is no conflict, and every table of confounds has its desc.
    shared = entities(name).keys() - {"desc"}
    conflicts = {
        other: [key for key in differing([name, other]) if key in shared & entities(other).keys()]
        for other in theirs
    }
    if not (agreeing := [other for other in theirs if not conflicts[other]]):
        nearest = min(theirs, key=lambda other: len(conflicts[other]))
        raise DataError(
            f"There are no confounds for {quoted(name)}: the nearest, {quoted(nearest)}, differ "
            f"in {in_words(conflicts[nearest])}. Give those of this recording, or leave it out."
        )
    best = [other for other in agreeing if not _recording_keys([name, other])] or agreeing
    if len(best) > 1:
        raise DataError(
            f"The confounds of {quoted(name)} could be {listing(best, 4)}, which differ in "
            f"{in_words(differing(best))}. Give only the right ones, or name the data as fully."
        )
    return best[0]


def _recording_keys(names: Iterable[Hashable]) -> list[str]:
    return [key for key in differing(names) if key not in _VERSION_KEYS]
