"""For each attribute, the task that builds its annotator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data.table import TokenTable
from ..errors import BlindnerError
from ..execution.tasks import Task
from ..features.annotators import (
    SUPPLIED,
    Annotator,
    Phrases,
    Spelling,
    Supplied,
    Topics,
    WordClasses,
)
from ..features.document import CAPITALS, Capitals, Contexts
from ..features.groups import CLUSTER_PREFIXES, INDUCED_CLUSTERS
from ..features.plugins import PREDICTED_POS
from ..features.spelling import SPELLINGS
from ..features.states import STATE, FromStates
from ..features.vectors import DENSE_VECTORS, VECTOR_ATTRIBUTES, FromVectors
from ..io.text.unlabelled import ExternalText
from ..lexicons.cluster_file import are_paths, read_clusters
from ..lexicons.gazetteer import Gazetteer
from ..lexicons.induced import induce_clusters, usual_case
from ..lexicons.sources import VectorSource
from ..lexicons.vectors import WordVectors
from ..settings.sections import LdaSettings, Settings, VectorSettings
from ..topics.fitting import fit_lda
from ..topics.model import TopicModel
from . import stages
from .derived import AnyPart
from .encoding import encoded, frozen_encoder
from .pos import PredictedPos
from .resources import Resources

FILE_CLUSTERS = ("file-cluster", *CLUSTER_PREFIXES)


@dataclass(frozen=True)
class AnnotatorInputs:
    """All that an annotator may be built from. Of the corpus, that is the sources alone."""

    attributes: tuple[str, ...]
    sources: Sequence[AnyPart]
    settings: Settings
    seed: int
    resources: Resources

    @property
    def external(self) -> Task[ExternalText]:
        return self.resources.external_text(self.settings, self.seed)

    @property
    def external_table(self) -> Task[TokenTable]:
        return external_table(self.settings, self.seed, self.resources)


Provider = Callable[[AnnotatorInputs], Task[Annotator]]


def external_table(settings: Settings, seed: int, resources: Resources) -> Task[TokenTable]:
    text = resources.external_text(settings, seed)
    return Task(_read_external, text, label="reading the external text", saved_as=TokenTable)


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


def _lda(inputs: AnnotatorInputs, text: Task[TokenTable] | Task[ExternalText]) -> Task[TopicModel]:
    lda = inputs.settings.lda
    fit = fit_lda if lda.engine == "gibbs" else _online_lda
    return Task(fit, text, lda, inputs.seed, role="fit", label="LDA", saved_as=TopicModel)


def _source_lda(inputs: AnnotatorInputs) -> Task[TopicModel]:
    tables = [*(part.table for part in inputs.sources), *inputs.resources.target_text]
    return _lda(inputs, Task(stages.joined, tables))


def _external_lda(inputs: AnnotatorInputs) -> Task[TopicModel]:
    streams = inputs.settings.lda.engine == "gensim"
    return _lda(inputs, inputs.external if streams else inputs.external_table)


def gold_of(sources: Sequence[AnyPart]) -> Task[stages.Gold]:
    return Task(stages.gold_labels, [part.labelled for part in sources])


def ner_lda_of(inputs: AnnotatorInputs) -> Task[TopicModel]:
    table = Task(stages.joined, [part.table for part in inputs.sources])
    given = table, gold_of(inputs.sources), inputs.settings.nerlda, inputs.seed
    return Task(stages.fit_ner_lda, *given, role="fit", label="NER-LDA", saved_as=TopicModel)


def _topics(model: Callable[[AnnotatorInputs], Task[TopicModel]]) -> Provider:
    return lambda inputs: Task(
        Topics, inputs.attributes, model(inputs), inputs.settings.topics.sweeps, inputs.seed
    )


def _file_clusters(inputs: AnnotatorInputs) -> Task[Annotator]:
    file = inputs.resources.file(str(inputs.settings.features.cluster_file))
    return Task(_cluster_file, file, role="fit", label="cluster file")


def _projected(source: VectorSource, settings: VectorSettings) -> WordVectors:
    return WordVectors.fit(source.read(settings.max_words), settings.dimensions)


def vector_table(source: Task[VectorSource], settings: VectorSettings) -> Task[WordVectors]:
    return Task(_projected, source, settings, role="fit", label="vectors", saved_as=WordVectors)


def _vectors(inputs: AnnotatorInputs) -> Task[Annotator]:
    table = vector_table(inputs.resources.first_vector_source(), inputs.settings.vectors)
    return Task(FromVectors.fit, table, inputs.attributes, role="fit", label="vector clusters")


def _states(inputs: AnnotatorInputs) -> Task[Annotator]:
    encoder = frozen_encoder(inputs.settings.encoder, inputs.resources)
    given = encoder, [encoded(encoder, part.table) for part in inputs.sources]
    dimensions, label = inputs.settings.encoder.dimensions, "projection of the states"
    return Task(FromStates.fit, *given, dimensions, role="fit", label=label, saved_as=Annotator)


def _induced(text: TokenTable, seed: int) -> Annotator:
    words, clusters = induce_clusters(text, seed)
    return WordClasses(words, {name: clusters[count] for name, count in INDUCED_CLUSTERS.items()})


def _external_case(text: TokenTable) -> Annotator:
    cases = usual_case(text)
    return WordClasses(list(cases), {"external-case": list(cases.values())})


def _predicted_pos(inputs: AnnotatorInputs) -> Task[Annotator]:
    if (path := inputs.settings.features.pos_tagger) is None:
        raise BlindnerError("Predicted parts of speech need the setting features.pos_tagger.")
    file = inputs.resources.file(path)
    return Task(PredictedPos.read, file, role="fit", label="part-of-speech tagger")


def _gazetteers(inputs: AnnotatorInputs) -> Task[Annotator]:
    files = [inputs.resources.file(path) for path in inputs.settings.features.gazetteers]
    if not files:
        raise BlindnerError("The gazetteers group needs the setting features.gazetteers.")
    cutter = inputs.settings.text.tokenizer
    return Task(Phrases, Task(Gazetteer.read, files, cutter, role="fit", label="gazetteers"))


def _induced_clusters(inputs: AnnotatorInputs) -> Task[Annotator]:
    text = inputs.external_table
    return Task(_induced, text, inputs.seed, role="fit", label="clusters", saved_as=Annotator)


def _usual_case(inputs: AnnotatorInputs) -> Task[Annotator]:
    return Task(_external_case, inputs.external_table, role="fit", label="usual case")


TOPIC_MODELS: dict[tuple[str, ...], Callable[[AnnotatorInputs], Task[TopicModel]]] = {
    ("topic", "topic-weights"): _source_lda,
    ("external-topic", "external-topic-weights"): _external_lda,
}

PROVIDERS: dict[tuple[str, ...], Provider] = {
    tuple(SPELLINGS): lambda inputs: Task(Spelling, inputs.attributes),
    SUPPLIED: lambda _: Task(Supplied),
    FILE_CLUSTERS: _file_clusters,
    **{attributes: _topics(model) for attributes, model in TOPIC_MODELS.items()},
    ("ner-topic",): _topics(ner_lda_of),
    VECTOR_ATTRIBUTES: _vectors,
    (STATE,): _states,
    tuple(INDUCED_CLUSTERS): _induced_clusters,
    ("external-case",): _usual_case,
    (PREDICTED_POS,): _predicted_pos,
    ("gazetteer",): _gazetteers,
    CAPITALS: lambda _: Task(Capitals),
    ("document-contexts",): lambda _: Task(Contexts),
}

ATTRIBUTES = tuple(name for names in PROVIDERS for name in names)
DENSE_ATTRIBUTES = (*DENSE_VECTORS, STATE, "topic-weights", "external-topic-weights")
