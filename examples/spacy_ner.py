"""spaCy's NER, trained from the start on each fold's sources. It needs `pip install spacy`.

blindner lodo --plugin examples/spacy_ner.py --systems crf,SpacyNer
"""

import random

import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import use_ops

SENTENCES_PER_STEP = 32


class SpacyNer:
    """`vectors` names a pipeline, such as en_core_web_lg. Only its word vectors are used."""

    def __init__(self, seed=0, epochs=7, dropout=0.1, vectors="", language="en"):
        self.seed, self.epochs, self.dropout = seed, epochs, dropout
        self.vectors, self.language = vectors, language

    def fit(self, documents):
        spacy.util.fix_random_seed(self.seed)
        config = {
            "initialize": {"vectors": self.vectors or None},
            "training": {"optimizer": {"use_averages": True}},
        }
        encoder = {"pretrained_vectors": bool(self.vectors)}
        # numpy's own matrix products can be twice as fast as those that spaCy brings.
        with use_ops("numpy", use_blis=False):
            self.nlp = spacy.blank(self.language, config=config)
            self.nlp.add_pipe("ner", config={"model": {"tok2vec": encoder}})
            examples = [self._example(s) for document in documents for s in document.sentences]
            optimizer = self.nlp.initialize(lambda: examples)
            for _ in range(self.epochs):
                random.shuffle(examples)
                for batch in spacy.util.minibatch(examples, SENTENCES_PER_STEP):
                    self.nlp.update(batch, drop=self.dropout, sgd=optimizer)
        self.averaged_weights = optimizer.averages

    def predict(self, documents):
        with self.nlp.use_params(self.averaged_weights):
            return [self._spans(document) for document in documents]

    def _spans(self, document):
        tagged = self.nlp.pipe(self._doc(sentence) for sentence in document.sentences)
        return [[(entity.start, entity.end, entity.label_) for entity in d.ents] for d in tagged]

    def _doc(self, sentence):
        return Doc(self.nlp.vocab, words=list(sentence.tokens))

    def _example(self, sentence):
        gold = self._doc(sentence)
        gold.ents = [Span(gold, start, end, kind) for start, end, kind in sentence.spans]
        return Example(self._doc(sentence), gold)
