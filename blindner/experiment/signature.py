"""The command that repeats a run."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path

from ..catalog import sample_text
from ..data.corpus import Corpus
from ..execution.tasks import digest
from ..files import content_digest
from ..io.options import ReadOptions
from ..lexicons.sources import NO_VECTORS, vector_names
from ..neural.runtime import CPU
from ..runs.results import Signature
from ..settings.access import as_text
from ..systems.parts import Part
from ..version import __version__
from .study import Study


def signature(study: Study, command: str, flags: Sequence[str], parts: Sequence[Part]) -> Signature:
    """`flags` are the command's own; the shared ones come from the study."""
    request, files = study.request, dict(study.resources.digests)
    corpus = request.corpus.name if isinstance(request.corpus, Corpus) else request.corpus
    words = ["blindner", command, *([os.fspath(corpus)] if corpus else []), *flags]
    words += ["--seed", str(request.seed)]
    vectors = [] if request.vectors is None else vector_names(request.vectors) or [NO_VECTORS]
    named = [("external", request.external), *(("vectors", name) for name in vectors)]
    for flag, where in (*named, ("config", request.config)):
        words += [] if where is None else [f"--{flag}", os.fspath(where)]
    words += ["--device", request.device] if request.device != CPU else []
    plugin_files = [os.fspath(source) for source in request.plugins if not callable(source)]
    for path in plugin_files:
        words += ["--plugin", path]
    for flag, given in (("--set", request.settings), ("--grid", request.grid)):
        for name, value in given.items():
            words += [flag, f"{name}={as_text(value)}"]
    words += reading_flags(request.options)

    for read in filter(None, (request.config, *study.config.plugins, *plugin_files)):
        if Path(read).is_file():
            files[os.fspath(read)] = content_digest(read)
    files |= {f"{s.__name__}()": study.resources.plugins[s.__name__].source_digest
              for s in request.plugins if callable(s)}  # fmt: skip
    if (bundled := files.pop(str(sample_text()), None)) is not None:
        files["the sample's text"] = bundled
    contents = (word for part in parts for word in (part.domain, part.split, part.labelled.key))
    return Signature(shlex.join(words), __version__, digest(*contents), files)


def reading_flags(options: ReadOptions) -> Iterator[str]:
    for field in fields(options):
        value = getattr(options, field.name)
        if value != getattr(ReadOptions(), field.name):
            yield (
                "--input-format" if field.name == "format" else f"--{field.name.replace('_', '-')}"
            )
            if isinstance(value, Mapping):
                yield ",".join(f"{old}={new}" for old, new in value.items())
            elif value is not True:
                yield as_text(value)
