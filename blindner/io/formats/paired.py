"""Finding the gold and the predicted tags in a file that holds both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .blocks import ReadJob
from .roles import Roles, find_roles, holds_entities, simplified
from .rows import Row

NOT_PAIRED = (
    "The last two columns are not gold and predicted tags. Give the file three columns (token, "
    "gold, predicted), or name a second file with the predictions."
)


def one_side(sample: Sequence[Row], job: ReadJob) -> ReadJob:
    """`job` with the columns named that give its side of the pair.

    The last two columns of tags are gold and predicted, unless a header or an option names either.
    """
    roles = find_roles(sample, job)
    gold = roles.columns["tag"] if job.options.tag_column else None
    tagged = [i for i in _tag_columns(sample, roles) if i != gold]
    named = [i for i in tagged if roles.header and simplified(roles.header[i]).startswith("pred")]
    if len(tagged) < 1 + (gold is None):
        raise job.error(NOT_PAIRED)
    predicted = (named or tagged)[-1]
    if gold is None:
        gold = [i for i in tagged if i != predicted][-1]
    options = replace(
        job.options,
        token_column=job.options.token_column or roles.columns["token"] + 1,
        tag_column=_choice(gold if job.paired == "gold" else predicted, roles.header),
    )
    return replace(job, options=options)


def _tag_columns(sample: Sequence[Row], roles: Roles) -> list[int]:
    rows = [cells for line, cells in sample if line > roles.header_line and len(cells) > 2]
    taken = {column for role, column in roles.columns.items() if role != "tag"}
    first = 0 if roles.header else roles.columns["token"]
    return [
        i
        for i in range(first, roles.width)
        if i not in taken and holds_entities([cells[i] for cells in rows if i < len(cells)])
    ]


def _choice(column: int, header: Sequence[str]) -> int | str:
    """A name where there is one, since that also tells the reader which row is the header."""
    names = [name.strip().lower() for name in header]
    unique = names and names[column] and names.count(names[column]) == 1
    return names[column] if unique else column + 1
