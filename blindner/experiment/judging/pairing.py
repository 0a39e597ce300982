"""Each system's predictions beside the gold, on the documents that all of them cover."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ...catalog.loading import load_corpus, locate
from ...catalog.recipes import load_recipe
from ...catalog.sample import SAMPLE, SAMPLE_CAVEAT
from ...data.corpus import Corpus
from ...data.document import Document
from ...data.notes import Note, Notes, warn_of
from ...errors import BlindnerError, unknown_name, warn
from ...io.options import ReadOptions
from ...io.pairs import read_pair
from ...io.reading import read_located
from ...io.textio import keep_for_rereading
from ...io.typemap import map_types
from .entrants import Entrant, Labelled, path_of
from .held import as_corpus, opens_with_b, side_by_side


@dataclass(frozen=True)
class Paired:
    """`predicted` is by system and seed: the documents of `gold`, with the predicted spans."""

    gold: Corpus
    predicted: dict[str, dict[int | None, Corpus]]
    notes: list[Note]

    @classmethod
    def of_one_file(
        cls, source: Labelled, targets: Sequence[str] | None, options: ReadOptions
    ) -> Paired:
        """From a file or folder whose last two columns are the gold and the predicted tag."""
        if (path := path_of(source)) is None:
            raise BlindnerError(
                "Give the predictions too. Only a file can hold them with the gold."
            )
        targets = _listed(targets)
        return _cut({("", None): read_pair(locate(path), None, options, targets)}, targets)


def paired(
    gold: Labelled, entrants: Sequence[Entrant], targets: Sequence[str] | None, options: ReadOptions
) -> Paired:
    """Warns of whatever was repaired or left out."""
    targets = _listed(targets)
    if gold_path := path_of(gold):
        keep_for_rereading(gold_path)

    @cache
    def whole_gold() -> Corpus:
        lenient = replace(options, repair="conlleval")
        corpus = load_corpus(gold_path, lenient) if gold_path else _held(gold, lenient)
        for target in targets or ():
            if target not in corpus.domains:
                raise unknown_name("target domain", target, corpus.domains)
        documents = tuple(document.as_gold() for document in corpus.documents)
        return replace(corpus, documents=documents, notes=() if gold_path else corpus.notes)

    if targets is None and any(entrant.gold for entrant in entrants):
        targets = _shared_domains(whole_gold(), entrants)
    pairs = {}
    for entrant in entrants:
        for seed, source in entrant.seeds.items():
            path = path_of(source)
            if gold_path and path:
                pairs[entrant.name, seed] = _of_files(gold_path, path, targets, options)
                continue
            truth, expects_b = whole_gold(), opens_with_b(gold)
            if path:
                guess = read_located(path, options, predictions=True, expects_b=expects_b)[0]
            else:
                guess = _held(source, options, expects_b)
            try:
                pairs[entrant.name, seed] = side_by_side(truth, guess, targets)
            except BlindnerError as error:
                if not entrant.name:
                    raise
                raise BlindnerError(f"Cannot score {entrant.name}. {error}") from error
    return _cut(pairs, targets)


def _listed(targets: Sequence[str] | None) -> Sequence[str] | None:
    """They may also come as one string with commas."""
    if targets is None:
        return None
    names = [name.strip() for name in targets.split(",")] if isinstance(targets, str) else targets
    if not any(names):
        raise BlindnerError("`targets=` needs at least one domain.")
    return [name for name in dict.fromkeys(names) if name]


def gold_of_run(entrants: Sequence[Entrant]) -> Corpus:
    """That of the system which finished the most domains."""
    return max((entrant.gold for entrant in entrants if entrant.gold), key=lambda g: len(g.domains))


def _held(source: Labelled, options: ReadOptions, expects_b: bool = False) -> Corpus:
    corpus, notes = as_corpus(source, options, expects_b), Notes()
    documents = tuple(map_types(d, options, notes, corpus.name) for d in corpus.documents)
    return replace(corpus, documents=documents, notes=(*corpus.notes, *notes))


def _of_files(
    gold: Path, predicted: Path, targets: Sequence[str] | None, options: ReadOptions
) -> tuple[Corpus, Corpus]:
    truth, guess = read_pair(path := locate(gold), predicted, options, targets)
    if path != gold:
        caveat = SAMPLE_CAVEAT if str(gold) == SAMPLE else load_recipe(str(gold)).caveat
        truth = replace(truth, name=str(gold), caveat=caveat)
    return truth, guess


def _shared_domains(gold: Corpus, entrants: Sequence[Entrant]) -> list[str] | None:
    """The gold's domains that every run has. None if the names do not match, or all do."""
    runs = [entrant.gold.domains for entrant in entrants if entrant.gold]
    shared = [name for name in gold.domains if all(name in domains for domains in runs)]
    if not 0 < len(shared) < len(gold.domains):
        return None
    warn(f"Only {', '.join(shared)} can be scored, since a run lacks the gold's other domains.")
    return shared


def _cut(
    pairs: dict[tuple[str, int | None], tuple[Corpus, Corpus]], targets: Sequence[str] | None
) -> Paired:
    """Where one system covers only a domain's test split, all are scored on that."""
    golds = [truth for truth, _ in pairs.values()]
    domains = [name for name in golds[0].domains if targets is None or name in targets]
    test_only = {name for name in domains if len({len(g.domain(name)) for g in golds}) > 1}

    def kept(corpus: Corpus) -> Corpus:
        def is_kept(document: Document) -> bool:
            return document.split == "test" or document.domain not in test_only

        documents = (d for name in domains for d in corpus.domain(name) if is_kept(d))
        return replace(corpus, documents=tuple(documents))

    predicted: dict[str, dict[int | None, Corpus]] = {}
    for (name, seed), (_, guess) in pairs.items():
        predicted.setdefault(name, {})[seed] = kept(guess)
    notes = list(dict.fromkeys(n for pair in pairs.values() for side in pair for n in side.notes))
    warn_of(notes)
    return Paired(kept(golds[0]), predicted, notes)
