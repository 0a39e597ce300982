"""The blindness check, for a user's own class."""

from __future__ import annotations

import os
from collections.abc import Mapping

from ..catalog import load_corpus
from ..data.corpus import Corpus
from ..errors import BlindnerError, unknown_name
from ..experiment.blindness import BlindnessCheck, check_class, files_opened
from ..experiment.domains import parts_of
from ..experiment.selection import Selection
from ..features.loading import PluginSource, load
from ..features.userclass import Learner, UserClass
from ..io.options import ReadOptions
from ..neural.runtime import AUTO, check_device
from ..runs.results import Conditions
from ..systems.parameters import Parameters
from ..systems.parts import documents_of


def check_blindness(
    source: PluginSource,
    corpus: Corpus | str | os.PathLike[str] = "sample",
    *,
    name: str | None = None,
    target: str | None = None,
    settings: Mapping[str, object] | None = None,
    options: ReadOptions | None = None,
    seed: int = 0,
    device: str = AUTO,
) -> BlindnessCheck:
    """Try a tagger or a fitted feature for leaks, with six fits. The result is true if it passed.

    `source` is the class, or its file; `name` chooses among several classes in that. `target` is
    by default the corpus's first domain. `settings` are the class's, as in {"Mine.epochs": 1}.
    """
    if not 0 <= seed < 2**32:
        raise BlindnerError(f"A seed is a whole number from 0 to {2**32 - 1}.")
    check_device(device)
    code = _class_in(source, name)
    parameters = Parameters(code)
    given = {key: parameters.parsed(key, value) for key, value in (settings or {}).items()}
    learner = Learner(code, seed, device, parameters.keywords(given))
    with files_opened() as corpus_files:
        documents = corpus if isinstance(corpus, Corpus) else load_corpus(corpus, options)
    selection = Selection(documents, seed, Conditions())
    [left_out] = selection.targets([target or documents.domains[0]])
    sources = documents_of(parts_of(selection.sources_for(left_out)))
    return check_class(learner, sources, left_out.documents, corpus_files)


def _class_in(source: PluginSource, name: str | None) -> UserClass:
    loaded = load([source])
    found = (*loaded.plugins.values(), *loaded.taggers.values())
    classes = {code.name: code for code in found if isinstance(code, UserClass)}
    if not classes:
        raise BlindnerError("The check is for a class with fit: a tagger or a fitted feature.")
    if name is None and len(classes) > 1:
        raise BlindnerError(f"Choose one of {', '.join(classes)} with `name=`.")
    if name is not None and name not in classes:
        raise unknown_name("class", name, classes)
    return classes[name or next(iter(classes))]
