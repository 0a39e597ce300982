"""The built-in feature groups."""

from __future__ import annotations

from ..lexicons.clustering import CLUSTER_COUNTS
from .plugins import PREDICTED_POS
from .spelling import AFFIX_LENGTHS
from .states import STATE
from .templates import Group, Template, bag, each, together
from .vectors import VECTOR_CLUSTERS

_NEAR = (-1, 0, 1)
CLUSTER_PREFIXES = {f"file-cluster{bits}": bits for bits in (4, 6, 10)}
INDUCED_CLUSTERS = {f"induced-cluster{count}": count for count in CLUSTER_COUNTS}


def _runs(attribute: str) -> tuple[Template, ...]:
    """The attribute's pairs and triple around the token."""
    before, here, after = ((attribute, offset) for offset in _NEAR)
    return together(before, here), together(here, after), together(before, here, after)


def _near(*attributes: str) -> tuple[Template, ...]:
    return tuple(template for attribute in attributes for template in each(attribute, *_NEAR))


def _here(*attributes: str) -> tuple[Template, ...]:
    return tuple(together((attribute, 0)) for attribute in attributes)


def _with_case(*attributes: str) -> tuple[Template, ...]:
    return tuple(together((attribute, 0), ("case", 0)) for attribute in attributes)


# Every system has it, so that no choice of groups leaves a label without a base rate.
BIAS = Group("bias", "A constant.", _here("bias"))

_GROUPS = (
    Group("words", "The token, as it is and in lower case.", _here("word", "lower")),
    Group(
        "shapes",
        "The kinds of characters in the token and in its neighbours.",
        (*_near("shape"), *each("brief-shape", -2, -1, 0, 1, 2)),
    ),
    Group(
        "affixes",
        "The token's first and last one to six characters.",
        _here(*(f"{side}{length}" for length in AFFIX_LENGTHS for side in ("prefix", "suffix"))),
    ),
    Group("context", "The two words on either side.", each("lower", -2, -1, 1, 2)),
    Group(
        "conjunctions",
        "Runs of shapes, and the token's shape with the word before or after it.",
        (
            *_runs("brief-shape"),
            together(("lower", -1), ("brief-shape", 0)),
            together(("brief-shape", 0), ("lower", 1)),
        ),
    ),
    Group(
        "bags",
        "The four words to the left, and the four to the right, in any order.",
        (bag("lower", -4, -3, -2, -1), bag("lower", 1, 2, 3, 4)),
    ),
    Group("pos", "Parts of speech, where a column supplies them.", (*_near("pos"), *_runs("pos"))),
    Group(
        "clusters",
        "Word clusters, where a column or features.cluster_file supplies them.",
        _near("cluster", "file-cluster", *CLUSTER_PREFIXES),
    ),
    Group("topics", "Topics from LDA on the source documents.", _near("topic")),
    Group("external-topics", "Topics from LDA on the external text.", _near("external-topic")),
    Group("soft-topics", "Weights on all the source topics.", _near("topic-weights")),
    Group(
        "soft-external-topics",
        "Weights on all the external topics.",
        _near("external-topic-weights"),
    ),
    Group(
        "vectors",
        "The token's word vector, and the leading dimensions of its neighbours'.",
        (*_here("vector"), *each("vector100", -1, 1)),
    ),
    Group(
        "vector-context",
        "Word vectors further off, and their means over the sentence and the document.",
        (
            *each("vector32", -2, 2),
            bag("vector32", -4, -3, -2, -1),
            bag("vector32", 1, 2, 3, 4),
            *_here("sentence-vector", "document-vector"),
        ),
    ),
    Group("vector-clusters", "Clusters of the vector table.", _near(*VECTOR_CLUSTERS)),
    Group(
        "vector-case",
        "How common the word is in the vector table, and in which case.",
        (
            *_near("vector-case"),
            *_with_case("vector-case", "vector-rank"),
            together(("vector-case", 0), ("case", 0), ("sentence-capitals", 0)),
        ),
    ),
    Group(
        "encoder", "The token's state in a frozen encoder that reads its document.", _here(STATE)
    ),
    Group("ner-topics", "Topics from NER-LDA, which also knows the labels.", _near("ner-topic")),
    Group(
        "induced-clusters",
        "Distributional clusters of the external text.",
        _near(*INDUCED_CLUSTERS),
    ),
    Group(
        "predicted-pos",
        "Parts of speech from features.pos_tagger.",
        (*_near(PREDICTED_POS), *_runs(PREDICTED_POS)),
    ),
    Group("gazetteers", "Places in the phrases of features.gazetteers.", _near("gazetteer")),
    Group(
        "external-case",
        "How often the external text gives the word a capital.",
        (*_near("external-case"), *_with_case("external-case")),
    ),
    Group(
        "document-case",
        "Whether the document gives the word a capital, and how freely it uses them.",
        _with_case("document-case", "sentence-capitals", "document-capitals"),
    ),
    Group(
        "document-context",
        "The neighbours of the word's other occurrences in the document.",
        _here("document-contexts"),
        penalty=3.0,
    ),
)

GROUPS = {group.name: group for group in _GROUPS}
