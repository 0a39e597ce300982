"""Two features that learn from the training labels.

blindner ablate --plugin examples/learnt_features.py --add UsualType,TypeShares
"""

from collections import Counter, defaultdict

import blindner

TYPES = ["PER", "LOC", "ORG"]


def _typed_words(documents):
    """Each training token with its entity type, or O."""
    for document in documents:
        for sentence in document.sentences:
            types = ["O"] * len(sentence.tokens)
            for start, end, kind in sentence.spans:
                types[start:end] = [kind] * (end - start)
            yield from zip(sentence.tokens, types, strict=True)


class UsualType:
    """Remembers each training word's commonest type. Its values are categories."""

    def fit(self, documents):
        counts = defaultdict(Counter)
        for word, kind in _typed_words(documents):
            counts[word][kind] += 1
        self.types = {word: kinds.most_common(1)[0][0] for word, kinds in counts.items()}

    def __call__(self, word):
        return self.types.get(word, "O")

    # With these two, a saved model keeps this JSON in place of the training documents.
    def get_state(self):
        return self.types

    def set_state(self, state):
        self.types = state


@blindner.real_valued(TYPES)
class TypeShares:
    """How often the word, in any case, has each type. Its values are numbers."""

    def fit(self, documents):
        self.counts = defaultdict(Counter)
        for word, kind in _typed_words(documents):
            self.counts[word.lower()][kind] += 1

    def __call__(self, word):
        counts = self.counts.get(word.lower(), Counter())
        return {kind: counts[kind] / (counts.total() + 1) for kind in TYPES}
