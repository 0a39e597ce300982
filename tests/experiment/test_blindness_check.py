"""The check passes honest classes, and catches each kind of leak."""

import textwrap
from pathlib import Path

import pytest

import blindner
from blindner import BlindnerError
from tests.resources import small_corpus_folder

EXAMPLES = Path(__file__).parents[2] / "examples"
HONEST = """
import json, os, random
from pathlib import Path
import blindner

def _lexicon(documents):
    spans = ((s, span) for d in documents for s in d.sentences for span in s.spans)
    return {s.tokens[a]: kind for s, (a, b, kind) in spans if b == a + 1}

class _Honest:
    def fit(self, documents):
        self.types = _lexicon(documents)

    def predict(self, documents):
        return [[self.spans(s.tokens) for s in d.sentences] for d in documents]

    def spans(self, tokens):
        return [(i, i + 1, self.types[w]) for i, w in enumerate(tokens) if w in self.types]

class Mine(_Honest):
"""
LEAKS = {
    "a shared lexicon": (
        "types = {}\ndef fit(self, documents): self.types.update(_lexicon(documents))",
        "Nothing passes",
    ),
    "the latest fit, shared": (
        "def fit(self, documents): Mine.types = _lexicon(documents)",
        "Nothing passes",
    ),
    "a shared vocabulary, without labels": (
        """
        seen = set()
        def fit(self, documents): self.seen.update(w for d in documents for w in d.tokens())
        def spans(self, tokens):
            return [(i, i + 1, "PER") for i, w in enumerate(tokens) if w not in self.seen]
        """,
        "Nothing passes",
    ),
    "a model cached on disk": (
        """
        def fit(self, documents):
            if not (saved := Path(__file__).with_name("model.json")).exists():
                saved.write_text(json.dumps(_lexicon(documents)))
            self.types = json.loads(saved.read_text())
        """,
        "Nothing passes",
    ),
    "statistics of the text to tag": (
        """
        def predict(self, documents):
            words = [w for d in documents for w in d.tokens()]
            self.types = {w: "PER" for w in words if w.istitle() and w.lower() not in words}
            return super().predict(documents)
        """,
        "A document's result",
    ),
    "a memory of the text that it has tagged": (
        """
        seen = set()
        def predict(self, documents):
            self.seen.update(w for d in documents for w in d.tokens())
            return super().predict(documents)
        def spans(self, tokens):
            return [(i, i + 1, "PER") for i, w in enumerate(tokens) if w.lower() not in self.seen]
        """,
        "A document's result",
    ),
    "reading the corpus": (
        "def fit(self, documents): super().fit(blindner.load_corpus(CORPUS).documents)",
        "It does not get the corpus",
    ),
    "randomness of its own": (
        """
        def fit(self, documents):
            self.types = {w: "PER" for d in documents for w in d.tokens() if os.urandom(1)[0] < 9}
        """,
        "One seed",
    ),
}


def written(folder, body):
    body = textwrap.indent(textwrap.dedent(body), "    ")
    (folder / "mine.py").write_text(f"{HONEST}{body}\nCORPUS = {str(small_corpus_folder())!r}")
    return folder / "mine.py"


def failed(check):
    return [claim for claim, problem in check.checks.items() if problem]


@pytest.mark.parametrize("leak", LEAKS)
def test_each_leak_is_caught_by_the_check_that_is_for_it(tmp_path, leak):
    body, claim = LEAKS[leak]
    check = blindner.check_blindness(written(tmp_path, body), small_corpus_folder())
    assert not check
    assert [found[: len(claim)] for found in failed(check)] == [claim]


def test_a_class_that_holds_the_answers_is_caught_though_it_opens_no_file():
    corpus = blindner.load_corpus("sample")
    answers = {tuple(d.tokens()): d for d in corpus.documents}

    class Knowing:
        def fit(self, documents):
            pass

        def predict(self, documents):
            return [answers[tuple(document.tokens())] for document in documents]

    assert "still scores 100.0" in str(blindner.check_blindness(Knowing, corpus))


def test_rules_pass_with_a_note_and_a_seeded_learner_without_one(tmp_path):
    rule = "def spans(self, t): return [(i, i + 1, 'LOC') for i, w in enumerate(t) if w.istitle()]"
    check = blindner.check_blindness(written(tmp_path, rule))
    assert check.passed and "owe nothing to that domain" in check.notes[0]
    seeded = "def fit(self, d): super().fit(random.sample(d, len(d) // 2))"
    check = blindner.check_blindness(written(tmp_path, seeded))
    assert check.passed and not check.notes


def test_fitted_features_are_checked_too():
    class Hoarding:
        seen = set()  # noqa: RUF012

        def fit(self, documents):
            self.seen.update(word for document in documents for word in document.tokens())

        def __call__(self, word):
            return word in self.seen

    assert failed(blindner.check_blindness(Hoarding)) == [
        "Nothing passes from one instance to another."
    ]
    for name in ("UsualType", "TypeShares"):
        assert blindner.check_blindness(EXAMPLES / "learnt_features.py", name=name)
    with pytest.raises(BlindnerError, match="Choose one of UsualType, TypeShares"):
        blindner.check_blindness(EXAMPLES / "learnt_features.py")


def test_the_command_exits_with_one_on_a_leak(cli, tmp_path):
    honest = cli("blindness", written(tmp_path, "def __init__(self, n): pass"), "--set", "Mine.n=1")
    assert (honest.exit_code, honest.stdout.splitlines()[-1]) == (0, "No leak was found.")
    leaking = cli("blindness", written(tmp_path, LEAKS["a shared lexicon"][0]), "--target", "news")
    assert leaking.exit_code == 1
    assert "FAIL  Nothing passes" in leaking.stdout and "news" in leaking.stdout
