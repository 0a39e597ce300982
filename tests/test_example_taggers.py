"""The example taggers run, and learn."""

import runpy
from pathlib import Path

import pytest

import blindner
from blindner import Corpus, Document, Sentence

EXAMPLES = Path(__file__).parents[1] / "examples"
SENTENCES = [
    Sentence(["Ann", "Lee", "left", "Rome"], [(0, 2, "PER"), (3, 4, "LOC")]),
    Sentence(["in", "Romes", "is", "Ann"], [(1, 2, "LOC"), (3, 4, "PER")]),
]


def f1(example, name, target=SENTENCES, **parameters):
    corpus = Corpus([Document(SENTENCES * 4, domain="a"), Document(target, domain="b")])
    settings = {f"{name}.{key}": value for key, value in parameters.items()}
    shared = {"plugins": EXAMPLES / example, "settings": settings, "jobs": 1}
    return blindner.lodo(corpus, [name], targets=["b"], **shared).f1(name)


def test_spacy_learns_two_sentences():
    pytest.importorskip("spacy")
    assert f1("spacy_ner.py", "SpacyNer", epochs=25) == 100


@pytest.fixture
def encoder(tmp_path):
    transformers = pytest.importorskip("transformers")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "Ann", "Lee", "left", "Rome", "##s", "in", "is"]
    (tmp_path / "vocab.txt").write_text("\n".join(pieces))
    tokenizer = transformers.BertTokenizerFast.from_pretrained(tmp_path, do_lower_case=False)
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(pieces), num_hidden_layers=1, **sizes)
    transformers.set_seed(0)
    model = transformers.BertModel(config)
    model.embeddings.position_embeddings.weight.data.zero_()
    model.save_pretrained(tmp_path)
    return tmp_path


@pytest.mark.parametrize("window", [0, 8])
def test_an_encoder_learns_them_and_tags_the_end_of_a_long_sentence(encoder, window):
    long = Sentence(["is"] * 600 + ["Romes"], [(600, 601, "LOC")])
    parameters = {"model": encoder, "epochs": 40, "learning_rate": 5e-3, "window": window}
    assert f1("huggingface_ner.py", "FineTuned", [*SENTENCES, long], **parameters) == 100


def test_an_encoder_stops_early_and_keeps_the_epoch_that_was_best_on_dev(encoder):
    scores, seen = iter([10, 50, 40, 50, 90]), []

    class Scripted(runpy.run_path(str(EXAMPLES / "huggingface_ner.py"))["FineTuned"]):
        def _f1(self, documents):
            seen.append(self.model.classifier.weight.tolist())
            return next(scores)

    tagger = Scripted(model=encoder, epochs=9, patience=2, learning_rate=5e-3)
    only_in_dev = Sentence(["Lee"], [(0, 1, "ORG")])
    tagger.fit([Document(SENTENCES, split="train"), Document([only_in_dev], split="dev")])
    assert len(seen) == 4
    assert tagger.model.classifier.weight.tolist() == seen[1] != seen[3]
    assert "B-ORG" not in tagger.tags
