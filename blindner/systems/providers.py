"""For each attribute, the task that builds its annotator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data.table import TokenTable
from ..data.unlabelled import ExternalText
from ..features.annotators import SUPPLIED, Annotator, Spelling, Supplied, Topics, WordClasses
from ..features.groups import CLUSTER_PREFIXES
from ..features.spelling import SPELLINGS
from ..lexicons.cluster_file import are_paths, read_clusters
from ..settings.sections import LdaSettings, Settings
from ..tasks import Task
from ..topics.fitting import fit_lda
from ..topics.model import TopicModel
from . import stages
from .parts import Part
from .resources import Resources

FILE_CLUSTERS = ("file-cluster", *CLUSTER_PREFIXES)


@dataclass(frozen=True)
class Request:
    """All that an annotator may be built from. Of the corpus, that is the sources alone."""

    attributes: tuple[str, ...]
    sources: Sequence[Part]
    settings: Settings
    seed: int
    resources: Resources

    @property
    def external(self) -> Task[ExternalText]:
        return self.resources.external_text(self.settings, self.seed)

    @property
    def external_table(self) -> Task[TokenTable]:
        return Task(_read_external, self.external, label="reading the external text")


Provider = Callable[[Request], Task[Annotator]]


def _read_external(text: ExternalText) -> TokenTable:
    return TokenTable.of_stream(text.documents())


def _cluster_file(path: Path) -> Annotator:
    clusters = read_clusters(path)
    classes = {"file-cluster": list(clusters.values())}
    is_tree = are_paths(clusters)
    for name, bits in CLUSTER_PREFIXES.items():
        classes[name] = [cluster[:bits] if is_tree else "" for cluster in clusters.values()]
    return WordClasses(list(clusters), classes)


def _online_lda(text: TokenTable | ExternalText, settings: LdaSettings, seed: int) -> TopicModel:
    from ..topics.online import fit_online_lda

    if isinstance(text, TokenTable):
        return fit_online_lda(text.documents, settings, seed)
    return fit_online_lda(lambda: (d.tokens() for d in text.documents()), settings, seed)


def _topics(request: Request, text: Task[TokenTable] | Task[ExternalText]) -> Task[Annotator]:
    lda, topics = request.settings.lda, request.settings.topics
    fit = fit_lda if lda.engine == "gibbs" else _online_lda
    model = Task(fit, text, lda, request.seed, label="LDA")
    return Task(Topics, *request.attributes, model, topics.soft, topics.sweeps, request.seed)


def _source_topics(request: Request) -> Task[Annotator]:
    return _topics(request, Task(stages.joined, [part.table for part in request.sources]))


def _external_topics(request: Request) -> Task[Annotator]:
    streams = request.settings.lda.engine == "gensim"
    return _topics(request, request.external if streams else request.external_table)


def _file_clusters(request: Request) -> Task[Annotator]:
    return Task(_cluster_file, request.resources.file(str(request.settings.features.cluster_file)))


PROVIDERS: dict[tuple[str, ...], Provider] = {
    tuple(SPELLINGS): lambda request: Task(Spelling, request.attributes),
    SUPPLIED: lambda _: Task(Supplied),
    FILE_CLUSTERS: _file_clusters,
    ("topic",): _source_topics,
    ("external-topic",): _external_topics,
}

ATTRIBUTES = tuple(name for names in PROVIDERS for name in names)
