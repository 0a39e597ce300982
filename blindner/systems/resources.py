"""What a run offers its systems beside the corpus."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..data.table import TokenTable
from ..errors import BlindnerError, warn
from ..execution.backend import substituted
from ..execution.keys import digest
from ..execution.tasks import Given, LocalFiles, Task
from ..features.columns import Columns
from ..features.plugins import SPACY, Plugin, SpacyTagger
from ..features.templates import Group
from ..features.usercode import UserCode
from ..files import content_digest
from ..io.text.unlabelled import ExternalText
from ..lexicons.sources import DEFAULT_VECTORS, NO_VECTORS, VectorSource, locate_vectors
from ..neural.runtime import AUTO
from ..settings.sections import Settings
from .target_text import with_target

# What each of `named_files` is, and a feature group that reads it.
_READ_BY = {
    "external": ("external text", "external-topics"),
    "features.gazetteers": ("gazetteer", "gazetteers"),
    "features.cluster_file": ("cluster file", "clusters"),
    "features.pos_tagger": ("part-of-speech tagger", "predicted-pos"),
}
Value = TypeVar("Value")


@dataclass(eq=False)
class Resources:
    """Each file is hashed, and each plug-in run on each part, once."""

    external: Path | None = None
    #: None for the default.
    vectors: Sequence[str] | None = None
    groups: Mapping[str, Group] = field(default_factory=dict)
    plugins: dict[str, Plugin] = field(default_factory=dict)
    device: str = AUTO
    #: Where a run allows it, the text of the fold's target.
    target_text: Sequence[Given[TokenTable]] = ()
    #: Each setting that names a file, or "external", with the file.
    named_files: Sequence[tuple[str, str]] = ()
    #: What reports call `external`, where its path says only how this machine is laid out.
    external_name: str | None = None
    #: The user's functions and classes that some system has asked for.
    used_code: set[UserCode] = field(default_factory=set)
    #: Every recipe by name, for a system that builds on another.
    recipes: Mapping[str, Any] = field(default_factory=dict)
    #: The content digest of each file that some system has asked for.
    digests: dict[str, str] = field(default_factory=dict)
    _vector_sources: dict[str, Task[VectorSource]] = field(default_factory=dict)
    _warned_of_vectors: bool = False
    _checked: set[ExternalText] = field(default_factory=set)
    _plugin_columns: dict[tuple[str, str], Task[Columns]] = field(default_factory=dict)
    _values: dict[str, Any] = field(default_factory=dict)

    def fingerprint(self, path: str | Path) -> str:
        if str(path) not in self.digests:
            self.digests[str(path)] = content_digest(path)
        return self.digests[str(path)]

    def reported_name(self, name: str) -> str:
        """What reports call an entry of `digests`."""
        return self.external_name if self.external_name and name == str(self.external) else name

    def file(self, path: str | Path) -> Task[Path]:
        return LocalFiles(Path(path).absolute(), digest(Path(path).name, self.fingerprint(path)))

    def external_text(self, settings: Settings, seed: int) -> Given[ExternalText]:
        if not self.target_text:
            return self._outside_text(settings, seed)
        outside = None if self.external is None else self._outside_text(settings, seed)
        return with_target(outside, self.target_text)

    def _outside_text(self, settings: Settings, seed: int) -> Given[ExternalText]:
        if self.external is None:
            raise BlindnerError("It needs unlabelled text: give `external=`.")
        external = settings.external
        options = (
            external.include,
            external.max_documents,
            seed if external.max_documents else 0,
            settings.text.tokenizer,
            external.encoding,
        )
        text = ExternalText(self.external, *options)
        if text not in self._checked:
            text.check()
            self._checked.add(text)
        return LocalFiles(text, digest("external", self.fingerprint(self.external), repr(options)))

    def vector_sources(self) -> list[Task[VectorSource]]:
        """A network reads them all, side by side."""
        return [self._vector_source(name) for name in self._vector_names]

    def first_vector_source(self) -> Task[VectorSource]:
        """Feature groups read one table."""
        names = self._vector_names
        if not names:
            raise BlindnerError(f"It needs word vectors, and `vectors=` is {NO_VECTORS}.")
        if len(names) > 1 and not self._warned_of_vectors:
            self._warned_of_vectors = True
            warn(f"Only neural systems join several vectors. The others read {names[0]} alone.")
        return self._vector_source(names[0])

    @property
    def _vector_names(self) -> Sequence[str]:
        return [DEFAULT_VECTORS] if self.vectors is None else self.vectors

    def _vector_source(self, name: str) -> Task[VectorSource]:
        if name not in self._vector_sources:
            source = locate_vectors(name)
            self.digests[name] = digest(*map(content_digest, source.files))
            self._vector_sources[name] = LocalFiles(source, digest(source.kind, self.digests[name]))
        return self._vector_sources[name]

    def spacy_tagger(self, pipeline: str) -> str:
        """Load the pipeline as a plug-in, and return the plug-in's name."""
        name = SPACY + pipeline.removeprefix(SPACY)
        if name not in self.plugins:
            self.plugins[name] = SpacyTagger.named(pipeline)
        return name

    def warn_of_unused(self) -> None:
        """Call this once every system has declared its tasks."""
        if self.vectors and not self._vector_sources:
            for name in self.vectors:
                if not name.startswith("hf:"):
                    locate_vectors(name)  # It refuses a missing file.
            warn(
                f"No system uses the vectors {', '.join(self.vectors)}. robust and the neural "
                'systems do, and so does crf with `settings={"features.groups": "+vectors"}`.'
            )
        read = {Path(name) for name in self.digests}
        for setting, path in self.named_files:
            is_read = Path(path) in read or SPACY + path.removeprefix(SPACY) in self.plugins
            if not (self._checked if setting == "external" else is_read):
                what, group = _READ_BY[setting]
                warn(
                    f"No system uses the {what} {path}. Add a group that reads it, as in "
                    f'`settings={{"features.groups": "+{group}"}}`.'
                )
        # A tagger's file may well have functions that are only its helpers.
        in_use = {code.file for code in self.used_code if code.file}
        idle = [name for name, plugin in self.plugins.items() if plugin.file not in in_use]
        if idle and not self.used_code.intersection(self.plugins.values()):
            warn(
                f"No system uses the plug-ins {', '.join(idle)}. Add one as a group, as in "
                f'`settings={{"features.groups": "+{idle[0]}"}}`.'
            )

    def plugin_columns(self, name: str, table: Task[TokenTable]) -> Task[Columns]:
        """Keyed by what the plug-in says, so that a change to anything it reads is noticed."""
        if (name, table.key) not in self._plugin_columns:
            columns = self.plugins[name].annotate(self._value_of(table))
            said = msgspec.to_builtins(dict(columns), enc_hook=lambda array: array.tobytes())
            self._plugin_columns[name, table.key] = Given(columns, digest(repr(said)))
        return self._plugin_columns[name, table.key]

    def _value_of(self, task: Task[Value]) -> Value:
        """Plug-ins run before any task does, so a text that tasks make is made here for them."""
        if isinstance(task, Given):
            self._values[task.key] = task.value
        elif task.key not in self._values:
            arguments = substituted(list(task.arguments), Task, self._value_of)
            self._values[task.key] = task.function(*arguments)
        value: Value = self._values[task.key]
        return value
