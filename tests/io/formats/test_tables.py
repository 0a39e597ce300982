import pytest

from blindner.catalog import load_corpus
from blindner.errors import InputError
from tests.io.labelled import sentences

pandas = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")

NAMES = ["O", "B-PER", "B-LOC", "I-LOC"]
COLUMNS = {"tokens": [["Bo", "left"], ["San", "Remo"]], "ner_tags": [[1, 0], [2, 3]]}
NAMED = COLUMNS | {"ner_tags": [[NAMES[n] for n in tags] for tags in COLUMNS["ner_tags"]]}
WANTED = [("Bo left", [(0, 1, "PER")]), ("San Remo", [(0, 2, "LOC")])]


@pytest.fixture(scope="module")
def dataset():
    datasets = pytest.importorskip("datasets")
    labels = datasets.Sequence(datasets.ClassLabel(names=NAMES))
    return datasets.Dataset.from_dict(COLUMNS).cast_column("ner_tags", labels)


def test_a_dataset_and_its_parquet_files_keep_their_label_names(dataset, tmp_path):
    assert sentences(load_corpus(dataset.with_format("numpy"))) == WANTED
    dataset.to_parquet(tmp_path / "news" / "validation-00000-of-00001.parquet")
    corpus = load_corpus(tmp_path)
    assert (sentences(corpus), corpus.domains, corpus.documents[0].split) == (
        WANTED,
        ("news",),
        "dev",
    )


def test_keys_name_splits_or_else_domains(dataset):
    from datasets import DatasetDict

    corpus = load_corpus({"news": DatasetDict(train=dataset, validation=dataset), "mail": dataset})
    places = [(document.domain, document.split) for document in corpus.documents]
    assert places == [("news", "train"), ("news", "dev"), ("mail", None)]


def test_a_frame_has_a_sentence_or_a_token_in_each_row(tmp_path):
    pandas.DataFrame(NAMED).to_parquet(tmp_path / "a.parquet")
    by_token = pandas.DataFrame(NAMED | {"sentence_id": [1, 2]}).explode(["tokens", "ner_tags"])
    for source in tmp_path / "a.parquet", pandas.read_parquet(tmp_path / "a.parquet"), by_token:
        assert sentences(load_corpus(source)) == WANTED


def test_what_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match=r"line 1.*tag_names="):
        load_corpus(pandas.DataFrame(COLUMNS))
    with pytest.raises(InputError, match=r"line 2: The token is nan.*keep_default_na"):
        load_corpus(pandas.DataFrame({"word": ["Bo", float("nan")], "tag": ["B-PER", "O"]}))
    (tmp_path / "a.parquet").write_bytes(b"PAR1 cut")
    with pytest.raises(InputError, match="not a whole Parquet file"):
        load_corpus(tmp_path / "a.parquet")
