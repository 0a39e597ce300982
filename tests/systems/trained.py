"""Small models of every system, each fitted once on a part of the sample."""

import io
import json
import zipfile
from functools import cache

import blindner
from blindner import Corpus, Document, Sentence
from blindner.catalog import sample_text
from tests.resources import every_group, hub_model, vector_file

_TINY = {"crf.max_iterations": 30, "topics.sweeps": 6}
_LDA = {"lda.topics": 3, "lda.sweeps": 10}
_JOINT = {"nerlda.topics": 3, "nerlda.sweeps": 10, "joint.gamma": 0.6}
VARIANTS = {
    "crf": ("crf", {}),
    "whitespace": ("crf", {"text.tokenizer": "whitespace"}),
    "crf-lda": ("crf-lda", _LDA),
    "soft": ("crf-lda", {**_LDA, "features.groups": "+soft-topics"}),
    "crf-lda-ext": ("crf-lda-ext", _LDA),
    "joint": ("joint", _JOINT),
    "gibbs": ("joint", {**_JOINT, "joint.decoder": "gibbs", "joint.annealing_sweeps": 10}),
    "robust": ("robust", {}),
    "every group": ("robust", {"lda.sweeps": 10}),
}
TEXT = "Maria Lopez 😀 flew from Dublin\r\nto Leeds.\r\n\r\nShe met Hugh Doyle in Lisbon."
# Every model is trained on these two, so that tests can rely on what it finds in them.
SHORT = "Hugh Doyle left Lisbon"
_TAUGHT = [
    Sentence(SHORT.split(), [(0, 2, "PER"), (3, 4, "LOC")]),
    Sentence(["She", "met", "Hugh", "Doyle", "in", "Lisbon", "."], [(2, 4, "PER"), (5, 6, "LOC")]),
]


@cache
def documents(split):
    return tuple(d for d in blindner.load_corpus("sample").documents if d.split == split)


@cache
def fitted(variant):
    system, settings = VARIANTS[variant]
    settings = _TINY | settings | (every_group() if variant == "every group" else {})
    outside = {
        "external": sample_text(),
        "vectors": hub_model() if variant == "robust" else vector_file(),
    }
    corpus = Corpus([*documents("dev"), Document(_TAUGHT * 2, domain="news", split="dev")])
    return blindner.train(corpus, system, settings=settings, **outside, jobs=1)


def saved(variant, folder):
    fitted(variant).save(path := folder / f"{variant}.model")
    return path


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def edit_index(path, change):
    """Rewrites the model at `path` with `change` applied to its JSON."""
    files = members(path)
    change(index := json.loads(files["model.json"]))
    path.write_bytes(zipped({**files, "model.json": json.dumps(index)}))
    return path
