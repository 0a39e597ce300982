import pytest

from blindner import Document, Sentence
from blindner.data.table import TokenTable
from blindner.lexicons.passages import chosen_passages


def about(name, sentences=1):
    return Document([Sentence(["we", "met", name, "there"])] * sentences)


def test_a_budget_above_the_text_takes_all_of_it_in_whole_sentences():
    documents = [about("Ann", 100), about("Bob")]
    passages = chosen_passages(TokenTable.of(documents), 10**6)
    assert [len(passage.sentences) for passage in passages] == [32, 32, 32, 4, 1]
    assert [s for d in passages for s in d.sentences] == [s for d in documents for s in d.sentences]


@pytest.mark.parametrize("tokens", [1, 4, 30, 399])
def test_the_budget_is_filled_and_never_passed(tokens):
    passages = chosen_passages(TokenTable.of([about("Ann")] * 100), tokens)
    assert sum(passage.token_count for passage in passages) == tokens // 4 * 4


def test_a_new_name_beats_one_already_shown_and_no_name():
    names = ["Ann", "her", "Ann", "Ann", "him", "Bob", "Ann", "them", "Cy"]
    text = TokenTable.of([about(name) for name in [*names, *["it"] * 3]] * 1)
    chosen = [passage.sentences[0].tokens[2] for passage in chosen_passages(text, 12)]
    assert {"Ann", "Cy"} <= set(chosen) <= {"Ann", "Bob", "Cy"}
