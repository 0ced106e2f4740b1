"""The names that people give to columns and axes that are no variables."""

from __future__ import annotations

import re
from collections.abc import Hashable

from .names import name_key

_ID_NAME = re.compile(
    r"(id|pid|sid|uid|ppn|pp|sub|subj|subject|participant|person|patient|individual|respondent"
    r"|user|animal|mouse|rat|station|site|country|firm|company|ticker)"
    r"( ?(id|no|nr|num|number|code|name|label))?|.* id"
)
# Such columns repeat within one individual too.
_CLOCK_NAME = re.compile(
    r"(t|time|timestamp|timepoint|date|datetime|year|month|week|day|night|hour|minute|beep|prompt"
    r"|wave|visit|occasion|session|run|block|trial|scan)( ?(id|no|nr|num|number|index))?"
)
_TIME_NAME = re.compile(
    r"(t|ts|n|i|#|no|nr|id|idx|index|level0|row|obs|observation|time|times|timestamp|timepoint|date"
    r"|datetime|day|week|month|year|hour|minute|second|seconds|sec|ms|tr|scan|volume|vol|frame"
    r"|sample|trial|step|tick|beep|wave|visit|onset|epoch|counter)"
    r"(id|no|nr|num|number|index|ms|sec)?\W*([(\[].*[)\]])?"
)
_BLOCK_NAME = re.compile(r"(run|session|block|night|prompt|signal|occasion)(id|no|nr|num|number)?")


def names_an_id(name: Hashable) -> bool:
    return bool(_ID_NAME.fullmatch(_in_words(name)))


def names_a_clock(name: Hashable) -> bool:
    return bool(_CLOCK_NAME.fullmatch(_in_words(name)))


def names_a_counter(name: Hashable, of_blocks_too: bool = False) -> bool:
    """Of rows or, with `of_blocks_too`, of runs and days."""
    key = name_key(name)
    return bool(_TIME_NAME.fullmatch(key) or (of_blocks_too and _BLOCK_NAME.fullmatch(key)))


def _in_words(name: Hashable) -> str:
    """'SubjectID' and 'subject_id' are both read as 'subject id'."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name)).strip().lower()
