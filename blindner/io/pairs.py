"""Gold and predicted spans over the same tokens, for scoring."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from ..data.corpus import DEFAULT_DOMAIN, Corpus
from ..data.document import Sentence
from ..data.notes import BAD_TAG, Note
from ..errors import BlindnerError, InputError, unknown_name
from .formats.blocks import Found, Side
from .options import ReadOptions
from .reading import collector_paused, read_located
from .textio import STDIN, keep_for_rereading
from .writers import conll_cell

# Notes on the tags themselves. The others would repeat the gold's, if both are in one file.
_TAG_NOTES = ("repaired-tags", "discarded-tags", "typeless-tag", "blank-entity", BAD_TAG)


class _Placed(NamedTuple):
    sentence: Sentence
    path: Path
    lines: Sequence[int]
    document: str

    def line(self, token: int) -> int | None:
        return self.lines[min(token, len(self.lines) - 1)] if self.lines else None

    def where(self, token: int) -> str:
        line = self.line(token)
        return f"{self.path}, " + (f"line {line}" if line else f"document {self.document!r}")


@collector_paused()
def read_pair(
    gold: str | os.PathLike[str],
    predicted: str | os.PathLike[str] | None = None,
    options: ReadOptions | None = None,
    targets: Collection[str] | None = None,
) -> tuple[Corpus, Corpus]:
    """The gold, and the same documents with the predicted spans. Each has its own notes.

    With one path, its last two columns of tags are gold and predicted. `options.repair` governs
    the predictions only: ill-formed gold is always repaired, and noted.
    """
    options = options or ReadOptions()
    gold_path = Path(gold)
    gold_options = replace(options, repair="conlleval")
    if predicted is None:
        keep_for_rereading(gold_path)
        truth, gold_found = _read_gold_column(gold_path, gold_options)
    elif gold_path == Path(predicted) == STDIN:
        raise BlindnerError("Only one of the gold and the predictions can be standard input.")
    else:
        truth, gold_found = read_located(gold_path, gold_options)
    path = gold_path if predicted is None else Path(predicted)
    schemes = [found.scheme for found in gold_found if found.scheme]
    # Gold that has no tags, as a named corpus has none, counts as BIO.
    expects_b = 2 * sum(scheme in ("IO", "IOB1", "IOE") for scheme in schemes) <= len(schemes)
    paired: Side | None = "predicted" if predicted is None else None
    guess, found = read_located(path, options, predictions=True, expects_b=expects_b, paired=paired)
    notes = [note for note in guess.notes if predicted is not None or note.kind in _TAG_NOTES]
    if targets is not None:
        gold_found, found = _of_targets(gold_found, found, targets)
    left_out: list[Note] = []
    pairs = {}
    for expected, theirs in _by_domain(gold_found, found, path, left_out):
        sentences = iter(list(_aligned(expected, theirs)))
        for item in expected:
            both = zip(item.document.sentences, sentences, strict=False)
            guessed = (s if s.spans == g.spans else replace(s, spans=g.spans) for s, g in both)
            pairs[id(item)] = replace(item.document, sentences=tuple(guessed))
    scored = [item for item in gold_found if id(item) in pairs]
    truth = Corpus(tuple(i.document for i in scored), truth.name, (*truth.notes, *left_out))
    return truth, Corpus(tuple(pairs[id(item)] for item in scored), guess.name, tuple(notes))


def _read_gold_column(path: Path, options: ReadOptions) -> tuple[Corpus, list[Found]]:
    if options.tag_column == -1:
        raise BlindnerError("The last column holds the predictions. Name another for the gold.")
    return read_located(path, options, paired="gold")


def _of_targets(
    gold: list[Found], predicted: list[Found], targets: Collection[str]
) -> tuple[list[Found], list[Found]]:
    """Predictions that name no domain and cover all the gold are left for the caller to cut."""
    for target in targets:
        if target not in _domains(gold):
            raise unknown_name("target domain", target, _domains(gold))
    if _domains(predicted).keys() != {DEFAULT_DOMAIN}:
        if missing := sorted(set(targets) - _domains(predicted).keys()):
            raise InputError(
                f"There are no predictions for {', '.join(missing)}.", predicted[0].path
            )
        predicted = [item for item in predicted if item.document.domain in targets]
    elif _size(gold) == _size(predicted):
        return gold, predicted
    return [item for item in gold if (item.document.domain or DEFAULT_DOMAIN) in targets], predicted


def _by_domain(
    gold: list[Found], predicted: list[Found], path: Path, left_out: list[Note]
) -> Iterator[tuple[list[Found], list[Found]]]:
    ours, theirs = _domains(gold), _domains(predicted)
    if len(ours) == 1 or theirs.keys() == {DEFAULT_DOMAIN}:
        # One side has no names to match, so the order decides.
        ours, theirs = {"": gold}, {"": predicted}
    if missing := sorted(ours.keys() - theirs.keys()):
        problem = f"There are no predictions for the gold's domain {', '.join(missing)}."
        raise InputError(f"{problem} Add them, or name the others with `targets=`.", path)
    if extra := sorted(theirs.keys() - ours.keys()):
        problem = f"The gold has no domain {', '.join(extra)}."
        raise InputError(f"{problem} Remove those predictions, or name the right gold.", path)
    for domain, expected in ours.items():
        test = [item for item in expected if item.document.split == "test"]
        if _size(expected) != _size(theirs[domain]) == _size(test):
            message = "Only the gold's test split is scored, as the predictions cover only that."
            left_out.append(Note("test-only", message, str(test[0].path), domain=domain or None))
            expected = test
        yield expected, theirs[domain]


def _domains(found: list[Found]) -> dict[str, list[Found]]:
    domains: dict[str, list[Found]] = {}
    for item in found:
        domains.setdefault(item.document.domain or DEFAULT_DOMAIN, []).append(item)
    return domains


def _size(found: list[Found]) -> int:
    return sum(item.document.token_count for item in found)


def _placed(found: list[Found]) -> Iterator[_Placed]:
    for document, path, lines, _ in found:
        for i, sentence in enumerate(document.sentences):
            yield _Placed(sentence, path, lines[i] if lines else (), document.id)


def _aligned(gold: list[Found], predicted: list[Found]) -> Iterator[Sentence]:
    """The predicted sentences, each checked against the gold's."""
    remedy = "Gold and predictions need the same tokens and sentences, in the same order."
    for ours, theirs in zip_longest(_placed(gold), _placed(predicted)):
        if theirs is None:
            goes_on = f"the gold goes on with {ours.sentence.tokens[0]!r} ({ours.where(0)})"
            raise InputError(f"The predictions end, but {goes_on}. {remedy}", predicted[-1].path)
        if ours is None:
            problem = f"The predictions go on after the gold in {gold[-1].path} has ended."
            raise InputError(f"{problem} {remedy}", theirs.path, theirs.line(0))
        if ours.sentence.tokens != theirs.sentence.tokens:
            for i, pair in enumerate(zip_longest(ours.sentence.tokens, theirs.sentence.tokens)):
                # A token that a CoNLL row cannot hold was changed when it was written.
                if None in pair or conll_cell(pair[0]).strip() != conll_cell(pair[1]).strip():
                    wanted, got = (repr(t) if t else "the end of the sentence" for t in pair)
                    problem = f"Found {got} where the gold has {wanted} ({ours.where(i)})."
                    raise InputError(f"{problem} {remedy}", theirs.path, theirs.line(i))
        yield theirs.sentence
