"""A user's plain functions as attributes."""

from __future__ import annotations

import inspect
import numbers
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias, cast

from ..data.table import TokenTable
from ..errors import BlindnerError, InputError
from ..lexicons.sources import spacy_folder
from .columns import Bags, Categories, Columns
from .digests import captured_digest, source_digest

PluginSource: TypeAlias = Callable[..., object] | str | os.PathLike[str]

PREDICTED_POS = "predicted-pos"
SPACY = "spacy:"

_SIGNATURES = "(word), (tokens, i) or (tokens, i, document)"


@dataclass(frozen=True, eq=False)
class Plugin:
    """A function of a word, or of a sentence's tokens and a position, and perhaps the document.

    It returns a value, a list or dict of values, or None or False for nothing.
    """

    name: str
    function: Callable[..., object]

    @cached_property
    def source_digest(self) -> str:
        """Of its source and, after a slash, of the values that it has captured, if any."""
        return f"{source_digest(self.function)}/{captured_digest(self.function)}".rstrip("/")

    def matches(self, stored_digest: str) -> bool:
        """Whether it is unchanged, as far as both digests go: older models have only the source."""
        halves = zip(stored_digest.split("/"), self.source_digest.split("/"), strict=False)
        return all(then == now for then, now in halves if then and now)

    def annotate(self, table: TokenTable) -> Columns:
        parameters = inspect.signature(self.function).parameters.values()
        arity = sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
        if arity == 1:
            by_word = Bags.of(self._values(word, word) for word in table.words)
            return {self.name: Bags(by_word.values, by_word.lists, by_word.rows[table.word_ids])}
        if arity not in (2, 3):
            raise self._error(f"must take {_SIGNATURES}.")
        return {self.name: Bags.of(self._by_position(table, with_document=arity == 3))}

    def _by_position(self, table: TokenTable, with_document: bool) -> Iterator[tuple[str, ...]]:
        for sentences in table.sentences_by_document():
            document = tuple(map(tuple, sentences))
            rest = (document,) if with_document else ()
            for tokens in document:
                for i, token in enumerate(tokens):
                    yield self._values(token, tokens, i, *rest)

    def _values(self, token: str, *arguments: object) -> tuple[str, ...]:
        try:
            return tuple(_as_values(self.function(*arguments)))
        except Exception as error:
            raise self._error(f"failed on the token {token!r}: {_said(error)}", error) from error

    def _error(self, problem: str, cause: Exception | None = None) -> InputError:
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        path, line = (code.co_filename, code.co_firstlineno) if code else (None, None)
        line = (_line_in(path, cause) if path and cause else None) or line
        return InputError(f"The plug-in {self.name} {problem}", path, line)


class SpacyTagger(Plugin):
    """A spaCy pipeline is code, so a model treats it as a plug-in, named spacy:PIPELINE."""

    @classmethod
    def named(cls, name: str) -> SpacyTagger:
        if (folder := spacy_folder(name)) is None:
            raise BlindnerError(f"{name} is neither a model file nor an installed spaCy pipeline.")
        import spacy

        unneeded = ["parser", "ner", "senter", "lemmatizer"]
        return cls(SPACY + name.removeprefix(SPACY), spacy.load(folder, exclude=unneeded))

    @cached_property
    def source_digest(self) -> str:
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
        raise TypeError(f"values are categories, so round or bin the number {result}")
    elif result:
        yield "True"


def load_plugins(sources: Iterable[PluginSource]) -> dict[str, Plugin]:
    """Functions, and every public function that the given Python files define, by name."""
    plugins: dict[str, Plugin] = {}
    for source in sources:
        if isinstance(source, str) and source.startswith(SPACY):
            plugins[source] = SpacyTagger.named(source)
            continue
        named = (
            {getattr(source, "__name__", ""): source} if callable(source) else _run(Path(source))
        )
        for name, function in named.items():
            if not name.isidentifier():
                raise BlindnerError("A plug-in needs a name. Define it with def.")
            if plugins.setdefault(name, Plugin(name, function)).function is not function:
                raise BlindnerError(f"Two plug-ins are called {name}. Rename one.")
    return plugins


def _run(path: Path) -> dict[str, Callable[..., object]]:
    if not path.is_file():
        raise InputError("There is no such plug-in file.", path)
    # As for a script, the file may import its neighbours.
    sys.path.insert(0, folder := str(path.resolve().parent))
    try:
        defined = runpy.run_path(str(path), run_name=(module := "blindner_plugin"))
    except Exception as error:
        line = error.lineno if isinstance(error, SyntaxError) else _line_in(str(path), error)
        raise InputError(f"The plug-in file failed: {_said(error)}", path, line) from error
    finally:
        sys.path.remove(folder)
    functions: dict[str, Callable[..., object]] = {
        name: value
        for name, value in defined.items()
        if inspect.isroutine(value) and value.__module__ == module and not name.startswith("_")
    }
    if not functions:
        raise InputError(f"This defines no plug-in: a function that takes {_SIGNATURES}.", path)
    return functions


def _line_in(path: str, error: Exception) -> int | None:
    frames = traceback.extract_tb(error.__traceback__)
    return next((frame.lineno for frame in reversed(frames) if frame.filename == path), None)


def _said(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
