"""From the sentences that a token-based reader finds to documents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

from ...data.corpus import DEFAULT_DOMAIN
from ...data.document import Document, Sentence, Span
from ...data.notes import BAD_TAG, Notes
from ...data.schemes import OUTSIDE, detect_scheme, split_tag, to_spans
from ...errors import InputError
from .. import limits
from ..options import ReadOptions
from ..typemap import mapped_type
from .tags import CONTINUING, PLACEHOLDERS, spellings

SENTENCES_PER_DOCUMENT = 10
Side = Literal["gold", "predicted"]

# How many sentences of a stream are searched for a document mark.
_LOOKAHEAD = 2_000


@dataclass(frozen=True)
class ReadJob:
    """One file to read, and how.

    In a file of predictions the last tag column counts. `expects_b` says that the gold opens its
    entities with B, so that predictions with no B at all are ill-formed rather than IO. Of a
    file with both gold and predicted tags, `paired` is the side to read. `later_map` holds the
    caller's type map, where `options` has a manifest's. Files that share an allowance of bad
    tags share `bad_tags`.
    """

    path: Path
    options: ReadOptions
    notes: Notes
    labelled: bool = True
    predictions: bool = False
    expects_b: bool = False
    paired: Side | None = None
    later_map: ReadOptions | None = None
    filtered_types: set[str] = field(default_factory=set)
    bad_tags: list[str] = field(default_factory=list)

    def keeps(self, kind: str) -> bool:
        """Asked before overlaps are resolved, so that a dropped type displaces no kept one."""
        for options in filter(None, (self.options, self.later_map)):
            if (new := mapped_type(kind, options, self.notes, self.path)) is None:
                self.filtered_types.add(kind)
                return False
            kind = new
        return True

    def note(self, kind: str, message: str, line: int | None = None, count: int = 1) -> None:
        self.notes.add(kind, message, self.path, line, count)

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(problem, self.path, line)


class Found(NamedTuple):
    """A document, with its file, each token's line where known, and its domain's tag scheme."""

    document: Document
    path: Path
    lines: Sequence[Sequence[int]] = ()
    scheme: str | None = None


class Mark(NamedTuple):
    """What a file says where a document opens. `stated` is false if only the domain changes."""

    id: str = ""
    domain: str | None = None
    split: str | None = None
    stated: bool = True


@dataclass(slots=True)
class Block:
    """A sentence as its file has it: with tags, spans or neither, and perhaps blank tokens."""

    tokens: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    discarded: list[Span] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)
    mark: Mark | None = None


def assemble(blocks: Iterable[Block], job: ReadJob) -> Iterator[Found]:
    """Labelled blocks are held until the file ends, since all of them decide the tag scheme."""
    blocks = iter(blocks)
    head = list(blocks if job.labelled else _lookahead(blocks))
    schemes = _decode(head, job) if job.labelled else {}
    run = None
    marked = any(block.mark and block.mark.stated for block in head)
    if not marked and not job.options.file_is_document:
        run = job.options.sentences_per_document or SENTENCES_PER_DOCUMENT
        if not job.options.sentences_per_document and not job.predictions and len(head) > 1:
            job.note(
                "no-documents",
                f"No document marks, so each run of {run} sentences counts as a document. Topics "
                "and the bootstrap need documents: add -DOCSTART- lines or document ids, or set "
                "`sentences_per_document=`.",
            )
    for mark, group in _grouped(chain(head, blocks), run, job):
        kept = [block for block in group if _drop_blanks(block, job)]
        if kept:
            sentences = tuple(_sentence(block, job) for block in kept)
            document = Document(sentences, mark.id, mark.domain, mark.split)
            yield Found(
                document, job.path, [block.lines for block in kept], schemes.get(mark.domain)
            )


def _lookahead(blocks: Iterator[Block]) -> Iterator[Block]:
    size = 0
    for block in islice(blocks, _LOOKAHEAD):
        yield block
        size += len(block.tokens)
        if size > limits.MAX_STREAMED_DOCUMENT or (block.mark and block.mark.stated):
            return


def _grouped(
    blocks: Iterable[Block], run: int | None, job: ReadJob
) -> Iterator[tuple[Mark, list[Block]]]:
    mark, size = Mark(), 0
    group: list[Block] = []
    for block in blocks:
        too_long = not job.labelled and size > limits.MAX_STREAMED_DOCUMENT
        if too_long and not block.mark:
            message = f"A document is cut after {limits.MAX_STREAMED_DOCUMENT:,} tokens."
            job.note("long-document", message, block.lines[0])
        if group and (block.mark or len(group) == run or too_long):
            yield mark, group
            mark, group, size = mark._replace(id=""), [], 0
        if block.mark:
            mark, run = block.mark, None if block.mark.stated else run
        group.append(block)
        size += len(block.tokens)
    if group:
        yield mark, group


def _decode(blocks: list[Block], job: ReadJob) -> dict[str | None, str]:
    """Turns every block's tags into spans, and returns each domain's scheme.

    A domain is judged by its own tags alone, or a target's could change what its sources hold.
    """
    _respell([block for block in blocks if block.tags], job)
    domains: dict[str | None, list[Block]] = {}
    domain = None
    for block in blocks:
        domain = block.mark.domain if block.mark else domain
        if block.tags.count(OUTSIDE) < len(block.tags):
            # A blank row that is outside every entity must not cut the entity around it.
            _drop_blanks(block, job, only_outside=True)
            domains.setdefault(domain, []).append(block)
    schemes = {domain: _scheme(tagged, job) for domain, tagged in domains.items()}
    for domain, tagged in domains.items():
        for block in tagged:
            block.spans, ill_formed = to_spans(block.tags, schemes[domain], job.options.repair)
            if ill_formed:
                block.discarded = ill_formed if job.options.repair == "strict" else []
                _note_ill_formed(block, ill_formed, schemes[domain], domain or DEFAULT_DOMAIN, job)
    return schemes


def _scheme(blocks: list[Block], job: ReadJob) -> str:
    if job.options.scheme:
        return job.options.scheme
    scheme = detect_scheme([block.tags for block in blocks])
    if job.expects_b and scheme in ("IO", "IOB1", "IOE"):
        prefixes = Counter(split_tag(tag)[0] for block in blocks for tag in block.tags)
        entities = sum(len(to_spans(block.tags)[0]) for block in blocks)
        if prefixes["I"] and 2 * prefixes["E"] <= entities:
            return "BIO"
    return scheme


def _note_ill_formed(
    block: Block, runs: list[Span], scheme: str, domain: str, job: ReadJob
) -> None:
    start, end, _ = runs[0]
    shown = " ".join(block.tags[start : min(end, start + 4)])
    kind, outcome = (
        ("discarded-tags", "is no entity under the strict policy")
        if job.options.repair == "strict"
        else ("repaired-tags", "was repaired as conlleval does: it counts as an entity")
    )
    if job.options.repair == "strict" and not job.predictions:
        outcome += ", except as gold in scoring"
    message = f"The run of tags {shown!r} is ill-formed {scheme} and {outcome}."
    job.notes.add(kind, message, job.path, block.lines[start], len(runs), domain)


def _respell(blocks: list[Block], job: ReadJob) -> None:
    """Brings the tags to one spelling. One that cannot be read is refused, or becomes O."""
    counts = Counter(chain.from_iterable(block.tags for block in blocks))
    spelt, problems = spellings(counts, job.options.tag_names, job.options.scheme)
    typeless = [
        tag
        for tag, new in spelt.items()
        if tag.strip() in PLACEHOLDERS or (new != OUTSIDE and split_tag(new)[1] == OUTSIDE)
    ]
    if typeless:
        spelt.update(dict.fromkeys(typeless, OUTSIDE))
        line = next(b.lines[b.tags.index(typeless[0])] for b in blocks if typeless[0] in b.tags)
        message = f"The tag {typeless[0]!r} names no type and was read as O."
        job.note("typeless-tag", message, line, sum(counts[tag] for tag in typeless))
    has_prefixes = any(split_tag(new)[0] for new in spelt.values())
    continuing = {tag for tag, new in spelt.items() if new in CONTINUING and has_prefixes}
    if not (problems or continuing or any(old != new for old, new in spelt.items())):
        return
    mostly_good = 2 * sum(counts[tag] for tag in problems) <= counts.total()
    for block in blocks:
        before = OUTSIDE
        for i, tag in enumerate(block.tags):
            if tag in problems:
                before = _bad_tag(tag, problems[tag], block.lines[i], mostly_good, job)
            elif tag not in continuing:
                before = spelt[tag]
            elif before == OUTSIDE:
                problem = f"The tag {tag!r} has no type, and continues no entity. Correct it."
                before = _bad_tag(tag, problem, block.lines[i], mostly_good, job)
            else:
                before = f"{spelt[tag]}-{split_tag(before)[1]}"
            block.tags[i] = before


def _bad_tag(tag: str, problem: str, line: int, is_a_slip: bool, job: ReadJob) -> str:
    job.bad_tags.append(tag)
    if len(job.bad_tags) > (allowed := job.options.max_bad_tags):
        if allowed:
            problem += f" This is bad tag number {allowed + 1}, and `max_bad_tags=` is {allowed}."
        elif is_a_slip:
            problem += " To read up to N such tags as O, give `max_bad_tags=N`."
        raise job.error(problem, line)
    job.note(BAD_TAG, f"The bad tag {tag[:40]!r} was read as O.", line)
    return OUTSIDE


def _drop_blanks(block: Block, job: ReadJob, only_outside: bool = False) -> bool:
    """Removes blank tokens and keeps spans on their words. Returns whether a token is left."""
    if all(map(str.strip, block.tokens)):
        return bool(block.tokens)
    keep = [
        bool(token.strip()) or (only_outside and block.tags[i] != OUTSIDE)
        for i, token in enumerate(block.tokens)
    ]
    if all(keep):
        return True
    line = block.lines[keep.index(False)]
    job.note("blank-token", "A blank token was dropped.", line, keep.count(False))
    moved = [0, *accumulate(keep)]
    spans = [Span(moved[start], moved[end], kind) for start, end, kind in block.spans]
    block.spans = [span for span in spans if span.start < span.end]
    discarded = (Span(moved[start], moved[end], kind) for start, end, kind in block.discarded)
    block.discarded = [span for span in discarded if span.start < span.end]
    if lost := len(spans) - len(block.spans):
        job.note("blank-entity", "An entity of blank tokens only was dropped.", line, lost)
    block.lines = [number for number, kept in zip(block.lines, keep, strict=True) if kept]
    for values in (block.tokens, block.tags, *block.columns.values()):
        values[:] = [value for value, kept in zip(values, keep, strict=False) if kept]
    return bool(block.tokens)


def without_blanks(sentence: Sentence, line: int, job: ReadJob) -> Sentence | None:
    """`sentence` without its blank tokens, or None if it has no others."""
    if all(map(str.strip, sentence.tokens)):
        return sentence
    columns = {name: list(values) for name, values in sentence.columns.items()}
    lines = [line] * len(sentence.tokens)
    block = Block(list(sentence.tokens), lines, [], list(sentence.spans), columns=columns)
    if not _drop_blanks(block, job):
        return None
    pairs = zip(sentence.offsets or (), sentence.tokens, strict=False)
    offsets = tuple(offset for offset, token in pairs if token.strip())
    return replace(_sentence(block, job), offsets=offsets or None)


def _sentence(block: Block, job: ReadJob) -> Sentence:
    if len(block.tokens) > limits.LONG_SENTENCE:
        message = f"A sentence has {len(block.tokens):,} tokens. Are its blank lines missing?"
        job.note("long-sentence", message, block.lines[0])
    columns = {name: tuple(values) for name, values in block.columns.items()}
    return Sentence(tuple(block.tokens), tuple(block.spans), columns, None, tuple(block.discarded))
