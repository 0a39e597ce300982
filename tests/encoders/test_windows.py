from itertools import accumulate, pairwise

import numpy as np
import pytest

from blindner.encoders.windows import cuts, running_text


def test_words_are_spaced_as_in_running_text():
    words = ["I", "do", "n't", "owe", "(", "Ann", "'s", ")", "$", "5", "."]
    text, ranges = running_text(words)
    assert text == " I don't owe (Ann's) $5."
    assert [text[start:end] for start, end in ranges] == words


@pytest.mark.parametrize("seed", range(30))
def test_windows_fit_and_keep_every_sentence_whole_that_can_be(seed):
    lengths = np.random.default_rng(seed).choice([0, 1, 3, 9, 10, 11, 35], 12).tolist()
    ends = list(accumulate(lengths))
    found = cuts(ends, 10)
    assert (found[0], found[-1]) == (0, ends[-1])
    assert all(0 < end - start <= 10 for start, end in pairwise(found))
    for start, end in pairwise([0, *ends]):
        assert end - start > 10 or not any(start < cut < end for cut in found)


def test_no_window_is_left_with_a_scrap():
    assert cuts(range(1, 12), 10) == [0, 5, 11]
