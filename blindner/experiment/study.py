"""What a user asks for, gathered and checked before any training."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import TypeAlias

from ..catalog import CorpusSource, load_corpus, locate_text, sample_text
from ..catalog.sample import SAMPLE, SAMPLE_CAVEAT
from ..data.corpus import Corpus
from ..errors import BlindnerError, InputError, unknown_name
from ..features.groups import GROUPS
from ..features.loading import PluginSource, UserTagger, load
from ..features.plugins import Plugin
from ..io.options import ReadOptions
from ..lexicons.sources import Vectors, spacy_folder, vector_names
from ..neural.runtime import AUTO
from ..protection import will_read
from ..settings.access import parsed, value_of
from ..settings.sections import PATH_SETTINGS
from ..systems.plain import recipes_with
from ..systems.recipes import Recipe
from ..systems.resources import Resources
from .config import Config

PathLike: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments that every command that trains takes."""

    corpus: CorpusSource | None
    external: PathLike | None = None
    vectors: Vectors | None = None
    config: PathLike | None = None
    plugins: Iterable[PluginSource] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    grid: Mapping[str, Sequence[object]] = field(default_factory=dict)
    options: ReadOptions = field(default_factory=ReadOptions)
    seed: int = 0
    device: str = AUTO


class Study:
    """A corpus, the systems that can be named, and what they may read."""

    def __init__(self, request: Request, names: Sequence[str] = ()) -> None:
        """`names` are checked before the corpus is read, which may take a download."""
        if not 0 <= request.seed < 2**32:
            raise BlindnerError(f"A seed is a whole number from 0 to {2**32 - 1}.")
        self.request = request
        self.config = config = Config(None if request.config is None else Path(request.config))
        self._code = code = load([*config.plugins, *request.plugins])
        groups = config.groups(code.plugins)
        settings = dict(request.settings)
        if request.options.tokenizer != ReadOptions().tokenizer:
            settings.setdefault("text.tokenizer", request.options.tokenizer)
        for name in parsed("features.groups", settings.get("features.groups", ())):
            if name.lstrip("+-") not in GROUPS | groups:
                raise unknown_name("feature group", name.lstrip("+-"), GROUPS | groups)
        self._recipes = {
            name: recipe.adjusted(settings, request.grid)
            for name, recipe in config.recipes(groups, recipes_with(code.taggers)).items()
        }
        for name in names:
            family = self.recipe(name).family
            with on_behalf_of(name):
                family.check_installed()
        to_run = [self.recipe(name) for name in names or config.system_names or ["crf"]]
        named_files = _named_files(to_run)

        source = request.corpus if request.corpus is not None else config.corpus or SAMPLE
        self.corpus = self.read(source)
        external = request.external or config.external
        if external is not None:
            named_files.append(("external", os.fspath(external)))
        elif self.corpus.caveat == SAMPLE_CAVEAT:
            external = sample_text()
        vectors = config.vectors if request.vectors is None else vector_names(request.vectors)
        # Even a file that no system opens must not be written over.
        for path in (*(path for _, path in named_files), *(vectors or ())):
            will_read(path.removeprefix("hf:"))
        self.resources = Resources(
            None if external is None else locate_text(external),
            vectors,
            groups,
            code.plugins,
            request.device,
            named_files=named_files,
            external_name=None if external is None else _text_name(Path(external)),
            recipes=self._recipes,
        )

    def read(self, source: CorpusSource) -> Corpus:
        tokenizer = self._recipes["crf"].settings.text.tokenizer
        return load_corpus(source, replace(self.request.options, tokenizer=tokenizer))

    def digests_of_passed_code(self) -> dict[str, str]:
        """For the functions and classes that came from no plug-in file."""
        code: list[Plugin | UserTagger] = [
            *self._code.plugins.values(),
            *self._code.taggers.values(),
        ]
        passed = (item for item in code if any(item.function is s for s in self.request.plugins))
        return {f"{item.name}()": item.source_digest for item in passed}

    def seeds(self, count: int) -> list[int]:
        if count < 1:
            raise BlindnerError("A run takes at least one seed.")
        return list(range(self.request.seed, self.request.seed + count))

    def recipes(self, names: Sequence[str]) -> dict[str, Recipe]:
        return {name: self.recipe(name) for name in names}

    def recipe(self, name: str) -> Recipe:
        if name not in self._recipes:
            raise unknown_name("system", name, self._recipes)
        return self._recipes[name]


def _text_name(as_given: Path) -> str:
    return "the sample's text" if as_given == sample_text() else str(as_given)


@contextmanager
def on_behalf_of(system: str) -> Iterator[None]:
    """Say which system an error is about, unless it already names a file."""
    try:
        yield
    except InputError:
        raise
    except BlindnerError as error:
        raise BlindnerError(f"Cannot run {system}. {error}") from error


def _named_files(recipes: Iterable[Recipe]) -> list[tuple[str, str]]:
    """Each setting that names a file, with the file, which must exist even if nothing reads it."""
    named = []
    for recipe, setting in product(recipes, PATH_SETTINGS):
        for value in recipe.grid.get(setting) or [value_of(recipe.settings, setting)]:
            paths = value if isinstance(value, tuple) else [value]
            named += [(setting, path) for path in paths if path is not None]
    for setting, path in named:
        if not Path(path).exists() and not (
            setting == "features.pos_tagger" and spacy_folder(path)
        ):
            raise InputError(f"There is no such file, which {setting} names.", path)
    return list(dict.fromkeys(named))
