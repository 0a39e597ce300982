"""A class that knows nothing of tasks runs as any system does."""

from dataclasses import replace

import blindner
from blindner import Corpus
from blindner.systems.plain import PlainSystem
from blindner.systems.recipes import RECIPES, Recipe
from tests.resources import small_corpus


class Memory:
    def fit(self, documents):
        sentences = (sentence for document in documents for sentence in document.sentences)
        self.types = {s.tokens[a]: kind for s in sentences for a, b, kind in s.spans if b == a + 1}

    def predict(self, documents):
        def tagged(sentence):
            assert not (sentence.spans or sentence.columns or sentence.offsets)
            known = [(i, word) for i, word in enumerate(sentence.tokens) if word in self.types]
            return replace(sentence, spans=[(i, i + 1, self.types[word]) for i, word in known])

        assert not any(d.id or d.domain or d.split or d.text for d in documents)
        return [replace(d, sentences=list(map(tagged, d.sentences))) for d in documents]


def test_a_plain_class_is_scored_as_it_is_by_hand_and_sees_no_gold(monkeypatch):
    def with_gold_column(document):
        sentences = [replace(s, columns={"gold": s.tokens}) for s in document.sentences]
        return replace(document, sentences=sentences)

    monkeypatch.setitem(RECIPES, "Memory", Recipe("", family=PlainSystem.of(Memory)))
    corpus, by_hand = Corpus(list(map(with_gold_column, small_corpus().documents))), Memory()
    report = blindner.lodo(corpus, ["Memory"], targets=["news"], jobs=1)
    by_hand.fit([d for d in corpus.documents if d.domain != "news"])
    gold = corpus.domain("news")
    predicted = by_hand.predict([document.blinded() for document in gold])
    assert report.f1("Memory") == blindner.score(gold, predicted).f1 > 0
