"""The command that repeats a run."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path

from ..data.corpus import Corpus
from ..execution.keys import digest
from ..files import content_digest
from ..io.options import ReadOptions
from ..lexicons.sources import NO_VECTORS, vector_names
from ..neural.runtime import AUTO
from ..runs.results import Signature
from ..settings.access import as_text
from ..systems.parts import Part
from ..version import __version__
from .study import Study


def signature(
    study: Study, kind: str, arguments: Mapping[str, object], parts: Sequence[Part]
) -> Signature:
    """`arguments` are the command's own; the shared ones come from the study."""
    request, resources = study.request, study.resources
    files = {resources.reported_name(name): sha for name, sha in resources.digests.items()}
    words = ["blindner", "ablate" if kind == "ablation" else kind]
    words += [] if request.corpus is None else [named(request.corpus, study.corpus)]
    vectors = [] if request.vectors is None else vector_names(request.vectors) or [NO_VECTORS]
    plugin_files = [os.fspath(source) for source in request.plugins if not callable(source)]
    given = [*arguments.items(), ("seed", request.seed), ("external", request.external)]
    given += [*(("vectors", name) for name in vectors), ("config", request.config)]
    given += [("device", None if request.device == AUTO else request.device)]
    given += [("plugin", path) for path in plugin_files]
    for flag, values in (("set", request.settings), ("grid", request.grid)):
        given += [(flag, f"{name}={as_text(value)}") for name, value in values.items()]
    words += [*flags(given), *reading_flags(request.options)]

    for read in filter(None, (request.config, *study.config.plugins, *plugin_files)):
        if Path(read).is_file():
            files[os.fspath(read)] = content_digest(read)
    files |= study.digests_of_passed_code()
    contents = (word for part in parts for word in (part.domain, part.split, part.labelled.key))
    return Signature(shlex.join(words), __version__, digest(*contents), files)


def named(source: object, corpus: Corpus) -> str:
    """What was typed for a corpus, or its name if it was passed as an object."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else corpus.name


def flags(arguments: Iterable[tuple[str, object]]) -> Iterator[str]:
    """None and False stand for an argument that was left out."""
    for name, value in arguments:
        if value is not None and value is not False:
            yield f"--{name.replace('_', '-')}"
            if value is not True:
                yield _shown(value)


def reading_flags(options: ReadOptions) -> Iterator[str]:
    return flags(
        ("input-format" if field.name == "format" else field.name, getattr(options, field.name))
        for field in fields(options)
        if getattr(options, field.name) != getattr(ReadOptions(), field.name)
    )


def _shown(value: object) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{old}={new}" for old, new in value.items())
    return as_text(value)
