"""A saved model as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..encoders.pretrained import Pretrained
from ..lexicons.vectors import WordVectors
from ..settings.access import as_text
from ..systems.base import Insight, NetworkSummary, TopicSummary
from ..systems.model import Card
from .layout import printable, text_table


def model_text(
    card: Card,
    plugins: Sequence[str],
    insight: Insight,
    vectors: Sequence[WordVectors],
    encoders: Sequence[Pretrained],
) -> str:
    sections = [
        "\n".join(map(printable, _summary(card, plugins, vectors, encoders))),
        text_table(
            ["Setting", "Value"],
            [
                [name, as_text(value) + (" (tuned)" if name in card.tuned else "")]
                for name, value in card.settings.items()
            ],
            left=(0, 1),
        ),
    ]
    for label, features in insight.features.items():
        rows = [[f"{weight:.2f}", name] for name, weight in features]
        sections.append(text_table(["Weight", f"Top features of {label}"], rows, left=(1,)))
    for name, topics in insight.topics.items():
        rows = [row for number, topic in enumerate(topics) for row in _topic_rows(number, topic)]
        mix = ["Label", "Share"] if any(topic.label_mix for topic in topics) else []
        header = ["Topic", *mix, f"Top words of {name}"]
        sections.append(text_table(header, rows, left=(1, 3)))
    if insight.networks:
        header = ["Network", "Weights", "Words", "Epoch kept", "Dev score by epoch"]
        sections.append(text_table(header, list(map(_network_row, insight.networks)), left=(0, 4)))
    return "\n\n".join(sections)


def _network_row(network: NetworkSummary) -> list[str]:
    scores = " ".join(f"{score:.1f}" for score in network.dev_scores) or "no dev data"
    sizes = f"{network.parameters:,}", f"{network.words:,}"
    return [network.name or "all domains", *sizes, str(network.best_epoch), scores]


def _summary(
    card: Card,
    plugins: Sequence[str],
    vectors: Sequence[WordVectors],
    encoders: Sequence[Pretrained],
) -> Iterator[str]:
    yield f"{card.system}, trained by blindner {card.blindner} with seed {card.seed}"
    sizes = ", ".join(f"{name} {count:,}" for name, count in card.documents_by_domain.items())
    yield f"Documents of {card.corpus}: {sizes}"
    yield f"Pretrained vectors: {'; '.join(dict.fromkeys(map(_described, vectors))) or 'none'}"
    for encoder in dict.fromkeys(encoders):
        yield f"Needs the encoder {encoder}"
    if plugins:
        yield f"Needs the plug-ins: {', '.join(plugins)}"
    if card.caveat:
        yield card.caveat


def _described(vectors: WordVectors) -> str:
    rows, size = vectors.codes.shape
    origin = f"from {vectors.origin}" if vectors.origin else "whose source the file does not record"
    return f"{rows:,} rows of {size}, {origin}"


def _topic_rows(number: int, topic: TopicSummary) -> Iterator[list[str]]:
    for line, (label, words) in enumerate(topic.words.items()):
        mix = [label, f"{topic.label_mix[label]:.1%}"] if topic.label_mix else []
        yield ["" if line else str(number), *mix, " ".join(words)]
