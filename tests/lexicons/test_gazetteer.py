import tracemalloc

import numpy as np
import pytest

from blindner import BlindnerError
from blindner.lexicons.gazetteer import LONGEST_PHRASE, Gazetteer


@pytest.mark.parametrize("seed", range(5))
def test_matches_are_those_of_a_plain_search(seed):
    random = np.random.default_rng(seed)
    phrases = [tuple(random.choice([*"aAb"], random.integers(1, 5)).tolist()) for _ in range(12)]
    names, tokens = list(map(str, range(12))), random.choice([*"aAbc"], 60).tolist()
    expected = [
        (start, start + len(phrase), name, phrase == stretch)
        for start in range(len(tokens))
        for phrase, name in zip(phrases, names, strict=True)
        if "".join(stretch := tuple(tokens[start : start + len(phrase)])).lower()
        == "".join(phrase).lower()
    ]
    assert expected and sorted(Gazetteer(phrases, names).matches(tokens)) == sorted(expected)


def test_a_whole_list_on_one_line_is_refused(tmp_path):
    (path := tmp_path / "names.txt").write_text(f"Oslo\n{'Bo ' * LONGEST_PHRASE}\n")
    assert len(Gazetteer.read([path], "words").phrases) == 2
    path.write_text(f"Oslo\n{'Bo, ' * LONGEST_PHRASE}\n")
    with pytest.raises(BlindnerError, match="line 2: This phrase has 400 tokens"):
        Gazetteer.read([path], "words")


def test_a_saved_models_long_phrase_takes_linear_memory():
    phrase = tuple(map(str, range(5000)))
    tracemalloc.start()
    found = list(Gazetteer([phrase], ["long"]).matches(phrase))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [(0, 5000, "long", True)] and peak < 500 * len(phrase)
