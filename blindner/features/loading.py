"""Finding a user's functions, fitted features and taggers."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import BlindnerError, InputError
from .digests import methods_digest
from .fitted import FittedFeature
from .plugins import SIGNATURES, SPACY, Plugin, SpacyTagger
from .userclass import UserClass
from .usercode import UserFile

PluginSource: TypeAlias = Callable[..., object] | str | os.PathLike[str]
#: One source, or several.
PluginSources: TypeAlias = PluginSource | Iterable[PluginSource]

_METHODS = "fit and predict, to be a tagger, or fit and __call__, to be a feature"


class UserTagger(UserClass):
    """A class with `fit(documents)` and `predict(documents)`."""

    @property
    def source_digest(self) -> str:
        return methods_digest(self.function)

    def blame(self, error: InputError) -> BlindnerError:
        """Its failure leaves a hole in the table, where a bad input would stop the run."""
        return BlindnerError(str(error))


@dataclass
class Loaded:
    """Both are by name. A class that can both be called and predict is in both."""

    plugins: dict[str, Plugin] = field(default_factory=dict)
    taggers: dict[str, UserTagger] = field(default_factory=dict)

    def add(self, name: str, value: Any, file: UserFile | None) -> bool:
        """Whether it is of any use."""
        if not (name.isidentifier() and callable(value)):
            if hasattr(value, "fit"):
                raise BlindnerError(
                    f"Pass the class {type(value).__name__}, not an instance of it."
                )
            raise BlindnerError("A plug-in needs a name. Define it with def.")
        known = self.plugins.get(name) or self.taggers.get(name)
        if known and known.function is not value:
            raise BlindnerError(f"Two plug-ins are called {name}. Rename one.")
        if not inspect.isclass(value):
            self.plugins[name] = Plugin(name, value, file)
        elif hasattr(value, "fit"):
            if hasattr(value, "predict"):
                self.taggers[name] = UserTagger(name, value, file)
            if "__call__" in dir(value):
                self.plugins[name] = FittedFeature(name, value, file)
        return name in self.plugins or name in self.taggers


def listed(sources: PluginSources) -> list[PluginSource]:
    return (
        list(sources)
        if isinstance(sources, Iterable) and not isinstance(sources, str)
        else [sources]
    )


def load(sources: PluginSources) -> Loaded:
    """Functions and classes, and the public ones that the given Python files define."""
    loaded, seen = Loaded(), set()
    for source in listed(sources):
        if isinstance(source, str) and source.startswith(SPACY):
            loaded.plugins[source] = SpacyTagger.named(source)
        elif not isinstance(source, str | os.PathLike):
            if not loaded.add(name := getattr(source, "__name__", ""), source, None):
                raise BlindnerError(f"The class {name} needs {_METHODS}.")
        elif (resolved := Path(source).resolve()) not in seen:
            seen.add(resolved)
            file = UserFile.read(Path(source))
            if not [name for name, value in file.run().items() if loaded.add(name, value, file)]:
                problem = f"a function that takes {SIGNATURES}, or a class with {_METHODS}"
                raise InputError(f"This defines no plug-in: {problem}.", source)
    return loaded


def load_plugins(sources: PluginSources) -> dict[str, Plugin]:
    """The feature functions and fitted features among them, by name."""
    return load(sources).plugins
