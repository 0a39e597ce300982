"""One token to a row: CoNLL columns and CSV."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from ...data.schemes import OUTSIDE
from ...data.splits import split_named
from ...errors import InputError
from .. import limits
from ..textio import Line, unfenced
from .blocks import Block, Found, Mark, ReadJob, assemble
from .paired import one_side
from .roles import FEATURES, Roles, ends_sentence, find_roles
from .rows import DOCSTART, NEWDOC, Dialect, Row, find_dialect, split_rows
from .tags import PLACEHOLDERS, is_marked, is_number, is_typed

SAMPLE_LINES = 1_000

_GROUPING = ("sentence", "document", "domain", "split", "index")


def recognise(head: Sequence[Line], job: ReadJob) -> str | None:
    """ "conll" or "csv", or None if `head` is not the top of a file with a token on each row."""
    head = list(unfenced(head))
    dialect = find_dialect(head)
    options = replace(job.options, tag_column=None, pos_column=None, cluster_column=None)
    try:
        rows = list(split_rows(head, dialect, job))
        roles = find_roles(rows, replace(job, options=options))
    except InputError:
        return None
    column = roles.columns["token"]
    body = [c for n, c in rows if n > roles.header_line and c and not c[0].startswith("#")]
    tokens = [cells[column].strip() for cells in body if column < len(cells)]
    if [DOCSTART] in body:
        fits = True
    elif not tokens or sum(" " in token for token in tokens) > 0.4 * len(tokens) + 0.6:
        fits = False
    elif roles.width == 1:
        # Text in a script without spaces has longer lines than a list of tokens has.
        breaks = any(not cells for _, cells in rows[1:-1])
        short = sum(map(len, tokens)) < 10 * len(tokens) and not any(" " in t for t in tokens)
        fits = bool(roles.header) or (breaks and short and len(tokens) >= 5)
    elif roles.header:
        fits = not any(" " in token for token in tokens[:1]) or len(tokens) > 2
    elif dialect.separator == " ":
        regular = [c for c in body if len(c) == roles.width or is_marked(c[-1])]
        even = len(regular) >= 0.8 * len(body)
        tags = [c[i] for c in body if (i := roles.columns.get("tag", len(c))) < len(c)]
        marked = any(len(tag) > 2 and is_marked(tag) for tag in tags) or (
            OUTSIDE in tags and (len(tags) > 1 or roles.width == 2)
        )
        fits = even and (marked or "pos" in roles.columns)
    else:
        fits = bool({"tag", "pos", "index"}.intersection(roles.columns))
    return ("csv" if dialect.is_csv else "conll") if fits else None


def read(lines: Iterable[Line], job: ReadJob) -> Iterator[Found]:
    lines = unfenced(lines)
    head = list(islice(lines, SAMPLE_LINES))
    dialect = find_dialect(head, as_csv=job.options.format == "csv")
    rows: Iterable[Row] = split_rows(chain(head, lines), dialect, job)
    sample = list(islice(rows, SAMPLE_LINES))
    if not any(cells and cells != [DOCSTART] for _, cells in sample) and len(head) < SAMPLE_LINES:
        return
    if job.paired:
        job = one_side(sample, job)
    roles = find_roles(sample, job)
    rows = chain(sample, rows)
    if job.labelled:
        if roles.rivals:
            rows = list(rows)
            roles = find_roles(rows, job)
        _check_tag_column(sample, roles, job)
    yield from assemble(_Parser(dialect, roles, job).blocks(_body(rows, sample, roles, job)), job)


def _check_tag_column(sample: Sequence[Row], roles: Roles, job: ReadJob) -> None:
    if "tag" not in roles.columns:
        raise job.error(
            "No column holds entity tags such as B-PER and O. Give each token a line, with a tab "
            "and its tag after it, or set `tag_column=` or `format=`.",
            next((number for number, cells in sample if cells), None),
        )
    if roles.rivals:
        others = " and ".join(str(i + 1) for i in roles.rivals)
        message = f"The tags are read from column {roles.columns['tag'] + 1}, and those in column"
        job.note("tag-columns", f"{message} {others} are not. Choose with `tag_column=`.")


def _body(rows: Iterable[Row], sample: Sequence[Row], roles: Roles, job: ReadJob) -> Iterable[Row]:
    """The rows without a title or a header, which files that were joined have more than once."""
    header, end = roles.header, roles.header_line
    if not header and (tag := roles.columns.get("tag")) is not None:
        filled = [(n, c) for n, c in sample if tag < len(c) and not c[0].startswith("#")]
        tags = [cells[tag].strip() for _, cells in filled]
        odd = [value for value in tags if not is_marked(value) and value not in PLACEHOLDERS]
        # A header in words that are not known: its "tag" is unlike any other, and not in capitals.
        unlike = odd == tags[:1] and len(tags) > 3 and any(tag[1:2] == "-" for tag in tags)
        if unlike and odd[0] != odd[0].upper():
            end, header = filled[0]
            job.note("header", f"The row {' '.join(header)!r} was taken as a header.", end)
    if not header:
        return rows
    above = [n for n, c in sample if n < end and c and c != [DOCSTART] and c[0][:1] != "#"]
    if above:
        job.note("title", "A line above the header row was skipped.", above[0], len(above))
    return (
        (number, cells)
        for number, cells in rows
        if (number > end and cells != header) or (number < end and number not in above)
    )


class _Parser:
    """Gathers rows into sentences."""

    def __init__(self, dialect: Dialect, roles: Roles, job: ReadJob) -> None:
        self.dialect, self.roles, self.job = dialect, roles, job
        self.token = roles.columns["token"]
        self.tag = roles.columns.get("tag")
        self.features = {role: roles.columns[role] for role in FEATURES if role in roles.columns}
        self.grouping = {role: roles.columns[role] for role in _GROUPING if role in roles.columns}
        self.current = dict.fromkeys(_GROUPING, "")
        needed = [self.token, *self.features.values(), *self.grouping.values()]
        self.needed = 1 + max(*needed, self.tag or 0 if job.labelled else 0)

    def blocks(self, rows: Iterable[Row]) -> Iterator[Block]:
        token, width, flags = self.token, self.roles.width, self.roles.columns.get("flags")
        # Corpora of posts have tokens that end in a space, so only a spreadsheet's are trimmed.
        padded = self.roles.padded or self.dialect.is_csv or bool(self.roles.header)
        tag = self.tag if self.job.labelled else None
        longest = None if self.job.labelled else limits.MAX_STREAMED_SENTENCE
        # Where a column numbers the sentences, an empty row inside one is only an empty row.
        blank_ends = "sentence" not in self.grouping
        features = tuple(self.features.items())
        block, ended = Block(), False
        for number, cells in rows:
            mark = None
            if not cells:
                ends = blank_ends
            elif len(cells) == 1 < width and self._is_between_sentences(cells[0]):
                ends, cells = True, []
            elif cells[0][:1] == "#" and self._is_comment(cells, bool(block.tokens)):
                newdoc = NEWDOC.match(cells[0])
                ends, mark, cells = bool(newdoc), newdoc and Mark(newdoc[1]), []
            elif cells[0] == DOCSTART or (token < len(cells) and cells[token] == DOCSTART):
                ends, mark, cells = True, Mark(), []
            else:
                if len(cells) != width:
                    cells = self._mended(cells, number)
                ends, mark = self._opens(cells, number) if self.grouping else (False, None)
                if flags is not None:
                    ends = ends or (ended and not self._continues(cells))
                    ended = flags < len(cells) and ends_sentence(cells[flags])
            if block.tokens and (ends or len(block.tokens) == longest):
                yield block
                block = Block()
            if mark and not (block.mark and block.mark.id and not mark.id):
                block.mark = mark
            if cells:
                block.tokens.append(cells[token].strip() if padded else cells[token])
                block.lines.append(number)
                if tag is not None:
                    block.tags.append(cells[tag])
                for role, column in features:
                    block.columns.setdefault(role, []).append(cells[column].strip())
        if block.tokens:
            yield block

    def _is_between_sentences(self, line: str) -> bool:
        """A mark, or the sentence as written, which some corpora put above its numbered rows."""
        return line.strip() in ("EndOfSentence", "EOS") or (self.token > 0 and line[0] in ";$")

    def _continues(self, cells: list[str]) -> bool:
        """Whether the row goes on with an entity, which a sentence splitter may have cut."""
        return self.tag is not None and self.tag < len(cells) and cells[self.tag][:2] == "I-"

    def _is_comment(self, cells: list[str], in_sentence: bool) -> bool:
        if len(cells) == 1 and NEWDOC.match(cells[0]) and self.roles.width > 1:
            return True
        if self.token > 0:
            return "sentence" not in self.grouping or len(cells) == 1
        if len(cells) == 1:
            return cells[0][:2] in ("# ", "##") and len(cells[0]) > 2 and " " in cells[0].strip()
        if self.dialect.separator != " ":
            return False
        if len(cells) != self.roles.width:
            return not in_sentence and (cells[0] == "#" or not is_marked(cells[-1]))
        if self.tag is None:
            return False
        tag = cells[self.tag]
        return cells[0] == "#" and not (in_sentence or is_marked(tag) or tag == tag.upper())

    def _mended(self, cells: list[str], number: int) -> list[str]:
        """A row that is not as wide as the others, if it is still clear which cell is which."""
        width, token = self.roles.width, self.token
        if len(cells) < width:
            if len(cells) >= self.needed:
                return cells
            raise self._uneven(cells, number)
        if not "".join(cells[width:]).strip():
            return cells
        if self._nests(cells):
            message = "A further tag, of an entity inside another, was left out."
            if nested := sum(map(is_typed, cells[width:])):
                self.job.note("nested-tags", message, number, nested)
            return cells
        if self.dialect.is_csv:
            if len(cells) == width + 1 and cells[token : token + 2] == ["", ""]:
                return [*cells[:token], self.dialect.separator, *cells[token + 2 :]]
            raise self._uneven(cells, number)
        if self.tag is not None and not is_marked(cells[self.tag]) and is_marked(cells[-1]):
            if self.dialect.separator != " " or width != 2 or any(map(is_marked, cells[1:-1])):
                raise self._uneven(cells, number)
            word = " ".join(cells[:-1])
            self.job.note("spaced-token", f"{word!r} was read as one token.", number)
            return [word, cells[-1]]
        if self.tag == width - 1 and is_marked(cells[-1]):
            raise self._uneven(cells, number)
        message = f"{cells[width][:40]!r} is beyond the file's {width} columns, and was left out."
        self.job.note("further-cells", message, number)
        return cells

    def _nests(self, cells: list[str]) -> bool:
        """Whether a wide row has its usual tag, and after it only those of other entities."""
        if self.tag is None or not is_typed(cells[self.tag]):
            return False
        return all(map(is_typed, set(cells[self.roles.width :]) - PLACEHOLDERS - {OUTSIDE}))

    def _uneven(self, cells: list[str], number: int) -> InputError:
        separator = {"\t": "tabs", " ": "spaces"}.get(self.dialect.separator)
        remedy = f"Separate its columns with {separator}, as in the other rows."
        return self.job.error(
            f"The row {self.dialect.separator.join(cells)[:60]!r} has {len(cells)} columns "
            f"where the file has {self.roles.width}. "
            + (remedy if separator else "Fill each cell, and quote one that holds the separator."),
            number,
        )

    def _opens(self, cells: list[str], number: int) -> tuple[bool, Mark | None]:
        """Whether a row's ids open a sentence, and a document. An empty id is the one above."""
        now, changed = self.current, set()
        for role, column in self.grouping.items():
            value = cells[column].strip()
            if value and value != now[role]:
                if role != "index" or _restarts(now[role], value):
                    changed.add(role)
                now[role] = value
        if changed.isdisjoint(("document", "domain", "split")):
            return bool(changed), None
        split = split_named(now["split"])
        if now["split"] and split is None:
            raise self.job.error(f"A split is train, dev or test, not {now['split']!r}.", number)
        return True, Mark(now["document"], now["domain"] or None, split, bool(now["document"]))


def _restarts(before: str, after: str) -> bool:
    return after in ("0", "1") and is_number(before) and int(before) > int(after)
