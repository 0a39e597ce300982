"""A user's plain functions as attributes."""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import partial
from typing import Any, cast

import numpy as np

from ..data.table import TokenTable, intern
from ..errors import BlindnerError
from ..lexicons.sources import spacy_folder
from .columns import Bags, Categories, Columns, Vectors
from .digests import captured_digest, source_digest
from .realvalued import as_numbers, shape_of, size_of
from .usercode import FAILURES, UserCode, UserFile, said

PREDICTED_POS = "predicted-pos"
SPACY = "spacy:"

SIGNATURES = "(word), (tokens, i) or (tokens, i, document)"


class Plugin(UserCode):
    """A function of a word, or of a sentence's tokens and a position, and perhaps the document.

    It returns a value, a list or dict of values, or None or False for nothing.
    """

    def __init__(
        self, name: str, function: Callable[..., object], file: UserFile | None = None
    ) -> None:
        super().__init__(name, function, file)
        # Taken now, before any cache that it holds has filled.
        self.source_digest = self._digest()

    def _digest(self) -> str:
        """Of its source and, after a slash, of the values that it has captured, if any."""
        return f"{source_digest(self.function)}/{captured_digest(self.function)}".rstrip("/")

    def matches(self, stored_digest: str) -> bool:
        """Whether it is unchanged, as far as both digests go: older models have only the source."""
        halves = zip(stored_digest.split("/"), self.source_digest.split("/"), strict=False)
        return all(then == now for then, now in halves if then and now)

    @property
    def is_real_valued(self) -> bool:
        return shape_of(self.function) is not None

    def annotate(self, table: TokenTable) -> Columns:
        return self.annotate_with(self.function, table)

    def annotate_with(self, function: Callable[..., object], table: TokenTable) -> Columns:
        parameters = inspect.signature(function).parameters.values()
        arity = sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
        if arity not in (1, 2, 3):
            raise self.error(f"The plug-in {self.name} must take {SIGNATURES}.")
        shape = shape_of(function)
        convert = _as_categories if shape is None else partial(as_numbers, shape)
        with self.with_neighbours():
            results = list(self._results(function, convert, _calls(table, arity)))
        of_token = table.word_ids if arity == 1 else slice(None)
        if shape is None:
            bags = Bags.of(results)
            return {self.name: Bags(bags.values, bags.lists, bags.rows[of_token])}
        distinct, rows = intern(results)
        values = np.array(distinct, np.float32).reshape(len(distinct), size_of(shape))
        return {self.name: Vectors(values, rows[of_token])}

    def _results(
        self,
        function: Callable[..., object],
        convert: Callable[[object], tuple[Any, ...]],
        calls: Iterable[tuple[str, tuple[object, ...]]],
    ) -> Iterator[tuple[Any, ...]]:
        for token, arguments in calls:
            try:
                values = convert(function(*arguments))
            except FAILURES as error:
                problem = f"The plug-in {self.name} failed on the token {token!r}: {said(error)}"
                raise self.error(problem, error) from error
            yield values


class SpacyTagger(Plugin):
    """A spaCy pipeline is code, so a model treats it as a plug-in, named spacy:PIPELINE."""

    @classmethod
    def named(cls, name: str) -> SpacyTagger:
        if (folder := spacy_folder(name)) is None:
            raise BlindnerError(f"{name} is neither a model file nor an installed spaCy pipeline.")
        import spacy

        unneeded = ["parser", "ner", "senter", "lemmatizer"]
        return cls(SPACY + name.removeprefix(SPACY), spacy.load(folder, exclude=unneeded))

    def _digest(self) -> str:
        return str(cast(Any, self.function).meta.get("version", ""))

    def annotate(self, table: TokenTable) -> Columns:
        from spacy.tokens import Doc

        nlp, tags = cast(Any, self.function), []
        # One document at a time, so that no rounding depends on a batch.
        for tokens in table.documents():
            words = [token.encode(errors="replace").decode() or " " for token in tokens]
            tags += [token.tag_ or token.pos_ for token in nlp(Doc(nlp.vocab, words))]
        if tags and not any(tags):
            raise BlindnerError(f"{self.name} tags no parts of speech. Choose another pipeline.")
        return {PREDICTED_POS: Categories.of(tags)}


def _calls(table: TokenTable, arity: int) -> Iterator[tuple[str, tuple[object, ...]]]:
    """The arguments for each word type, or for each token, beside the token that they are about."""
    if arity == 1:
        yield from ((word, (word,)) for word in table.words)
        return
    for sentences in table.sentences_by_document():
        document = tuple(map(tuple, sentences))
        for tokens in document:
            for i, token in enumerate(tokens):
                yield token, (tokens, i, document)[:arity]


def _as_categories(result: object) -> tuple[str, ...]:
    return tuple(_as_values(result))


def _as_values(result: Any) -> Iterator[str]:
    if isinstance(result, str):
        yield result
    elif isinstance(result, Mapping):
        yield from (f"{key}={value}" for key in result for value in _as_values(result[key]))
    elif isinstance(result, Iterable):
        values = [value for item in result for value in _as_values(item)]
        yield from sorted(values) if isinstance(result, Set) else values
    elif isinstance(result, numbers.Integral) and not isinstance(result, bool):
        yield str(result)
    elif isinstance(result, numbers.Real) and not isinstance(result, bool):
        raise TypeError(
            f"values are categories, so round or bin the number {result}, "
            "or mark the plug-in with @blindner.real_valued"
        )
    elif result:
        yield "True"
