"""What the rest of a token's own document says about it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Ints, Longs, positions_in, run_of, starts_of
from ..crf.ragged import Ragged
from ..data.table import TokenTable, intern
from .annotators import Annotator
from .columns import Bags, Categories, Columns

CAPITALS = ("document-case", "sentence-capitals", "document-capitals")

_CAPITAL_SHARES = (0, 0.03, 0.1, 0.25, 0.5, 0.8)
_MOST_CONTEXTS = 20


def repeats(table: TokenTable) -> Ints:
    """A number that the tokens of one word, in any case, share within a document."""
    lowered = intern(word.lower() for word in table.words)[1][table.word_ids]
    keys = run_of(table.document_starts).astype(np.int64) * len(table.words) + lowered
    return np.unique(keys, return_inverse=True)[1].astype(np.int32)


def may_be_name(table: TokenTable) -> Bools:
    """Whether a token opens with a capital, or with a letter of a script that has none."""
    by_word = [word[:1].isalpha() and not word[:1].islower() for word in table.words]
    return np.array(by_word, bool)[table.word_ids]


@dataclass(frozen=True)
class Capitals(Annotator, kind="capitals"):
    """Whether the document writes the word with a capital, and how freely it uses capitals."""

    def annotate(self, table: TokenTable) -> Columns:
        kinds = [(w[:1].isupper(), w.islower(), w.lower() != w.upper()) for w in table.words]
        upper, lower, cased = np.array(kinds, bool).reshape(-1, 3)[table.word_ids].T
        same = repeats(table)
        chosen = upper & (positions_in(table.sentence_starts) > 0)
        seen = 2 * (np.bincount(same, chosen) > 0) + (np.bincount(same, lower) > 0)
        usage = np.where(cased, seen[same], -1).astype(np.int32)
        return {
            "document-case": Categories(["unknown", "lower", "capital", "both"], usage),
            "sentence-capitals": _style(table.sentence_starts, upper, cased),
            "document-capitals": _style(table.document_starts, upper, cased),
        }


def _style(starts: Longs, upper: Bools, cased: Bools) -> Categories:
    """For each run of tokens: the share of capitals after its first, and whether that has one."""
    run, later = run_of(starts), positions_in(starts) > 0
    counts, capitals = (np.bincount(run, kind & later) for kind in (cased, upper))
    level = np.searchsorted(_CAPITAL_SHARES, capitals / np.maximum(counts, 1))
    level[counts < 2] = len(_CAPITAL_SHARES) + 1
    shares = [*(f"up to {share:.0%}" for share in _CAPITAL_SHARES), "nearly all", "short"]
    values = [f"{share}, opens {case}" for share in shares for case in ("low", "high")]
    return Categories(values, (2 * level[run] + upper[starts[run]]).astype(np.int32))


@dataclass(frozen=True)
class Contexts(Annotator, kind="contexts"):
    """The words beside a word wherever the document writes it as a name might be written."""

    def annotate(self, table: TokenTable) -> Columns:
        same, lowered = repeats(table), [word.lower() for word in table.words]
        opens = np.append(positions_in(table.sentence_starts) == 0, True).tolist()
        ids, groups = table.word_ids.tolist(), same.tolist()
        found: dict[int, dict[str, None]] = {}
        for i in np.flatnonzero(may_be_name(table)).tolist():
            contexts = found.setdefault(groups[i], {})
            if not opens[i] and len(contexts) < _MOST_CONTEXTS:
                contexts[f"after {lowered[ids[i - 1]]}"] = None
            if not opens[i + 1] and len(contexts) < _MOST_CONTEXTS:
                contexts[f"before {lowered[ids[i + 1]]}"] = None
        values, items = intern(value for contexts in found.values() for value in contexts)
        rows = np.full(len(table), -1, np.int32)
        rows[list(found)] = np.arange(len(found))
        lists = Ragged(starts_of(map(len, found.values())), items)
        return {"document-contexts": Bags(values, lists, rows[same])}
