"""What the rest of a token's own document says about it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints, Longs, starts_of
from ..crf.ragged import Ragged
from ..data.table import HAS_CASE, IS_LOWER, MAY_BE_NAME, OPENS_UPPER, TokenTable, intern
from ..jit import lean_kernel
from .annotators import Annotator
from .columns import Bags, Categories, Columns

CAPITALS = ("document-case", "sentence-capitals", "document-capitals")

_CAPITAL_SHARES = (0.0, 0.03, 0.1, 0.25, 0.5, 0.8)
_LEVELS = [*(f"up to {share:.0%}" for share in _CAPITAL_SHARES), "nearly all", "short"]
_STYLES = [f"{level}, opens {case}" for level in _LEVELS for case in ("low", "high")]
_USAGES = ["unknown", "lower", "capital", "both"]
_MOST_CONTEXTS = 20


@dataclass(frozen=True)
class Capitals(Annotator, kind="capitals"):
    """Whether the document writes the word with a capital, and how freely it uses capitals."""

    def annotate(self, table: TokenTable) -> Columns:
        usage, of_sentence, of_document = (np.zeros(len(table), np.int32) for _ in CAPITALS)
        _usage(table.cases, table.first_occurrences, table.sentence_starts, usage)
        _style(table.cases, table.sentence_starts, of_sentence)
        _style(table.cases, table.document_starts, of_document)
        return {
            "document-case": Categories(_USAGES, usage),
            "sentence-capitals": Categories(_STYLES, of_sentence),
            "document-capitals": Categories(_STYLES, of_document),
        }


@lean_kernel
def _usage(cases: NDArray[np.uint8], firsts: Ints, sentence_starts: Longs, usage: Ints) -> None:
    """Bit 0: the word occurs in lower case. Bit 1: it has a capital inside a sentence."""
    for sentence in range(len(sentence_starts) - 1):
        for t in range(sentence_starts[sentence], sentence_starts[sentence + 1]):
            if cases[t] & IS_LOWER:
                usage[firsts[t]] |= 1
            if cases[t] & OPENS_UPPER and t > sentence_starts[sentence]:
                usage[firsts[t]] |= 2
    # Backwards, so that a first occurrence is overwritten only after the others have read it.
    for t in range(len(usage) - 1, -1, -1):
        usage[t] = usage[firsts[t]] if cases[t] & HAS_CASE else -1


@lean_kernel
def _style(cases: NDArray[np.uint8], starts: Longs, styles: Ints) -> None:
    """For each run of tokens: the share of capitals after its first, and whether that has one."""
    for run in range(len(starts) - 1):
        first, end = starts[run], starts[run + 1]
        cased = capitals = level = 0
        for t in range(first + 1, end):
            cased += (cases[t] & HAS_CASE) > 0
            capitals += (cases[t] & OPENS_UPPER) > 0
        for share in _CAPITAL_SHARES:
            level += share < capitals / cased
        if cased < 2:
            level = len(_CAPITAL_SHARES) + 1
        for t in range(first, end):
            styles[t] = 2 * level + ((cases[first] & OPENS_UPPER) > 0)


@dataclass(frozen=True)
class Contexts(Annotator, kind="contexts"):
    """The words beside a word wherever the document writes it as a name might be written."""

    def annotate(self, table: TokenTable) -> Columns:
        lowered, firsts = table.lowered, table.first_occurrences
        opening, names = (
            set(table.sentence_starts.tolist()),
            (table.cases & MAY_BE_NAME).nonzero()[0],
        )
        found: dict[int, dict[str, None]] = {}
        for i, first in zip(names.tolist(), firsts.take(names).tolist(), strict=True):
            contexts = found.setdefault(first, {})
            if i not in opening and len(contexts) < _MOST_CONTEXTS:
                contexts["after " + lowered[i - 1]] = None
            if i + 1 not in opening and len(contexts) < _MOST_CONTEXTS:
                contexts["before " + lowered[i + 1]] = None
        values, items = intern(chain.from_iterable(found.values()))
        rows = np.full(len(firsts), -1, np.int32)
        rows.put(list(found), range(len(found)))
        lists = Ragged(starts_of(map(len, found.values())), items)
        return {"document-contexts": Bags(values, lists, rows.take(firsts))}
