import gzip
import json
import os
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from blindner import BlindnerError
from blindner.lexicons.clustering import directions, fit_centres, nearest
from blindner.lexicons.raw import RawVectors
from blindner.lexicons.sources import locate_vectors
from blindner.lexicons.vectors import WordVectors
from tests.resources import write_hub_model

WORDS = ["the", "Oslo", "città", "東京", "no\u00a0break", "2", *(f"w{n}" for n in range(200))]
MATRIX = (np.random.default_rng(0).normal(size=(len(WORDS), 6)) * np.arange(1, 7)).astype("f4")


def read(name, limit=1000):
    return locate_vectors(str(name)).read(limit)


def vectors_of(table, *words):
    return table.look_up(words, table.pieces(words))


def write_with_gensim(path, **options):
    vectors = KeyedVectors(6)
    vectors.add_vectors(WORDS, MATRIX)
    vectors.save_word2vec_format(str(path), **options)
    return path


@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}], ids=str)
def test_word2vec_and_glove_files_are_told_apart_by_content(tmp_path, name, options):
    path = write_with_gensim(tmp_path / name, **options)
    assert list(read(path).rows) == WORDS
    np.testing.assert_allclose(read(path).matrix, MATRIX, rtol=1e-6)
    assert list(read(path, limit=3).rows) == WORDS[:3]


def test_a_fasttext_model(tmp_path):
    model = FastText([WORDS] * 3, vector_size=6, min_count=1, bucket=50, workers=1)
    save_facebook_model(model, str(tmp_path / "a.bin"))
    raw = read(tmp_path / "a.bin")
    np.testing.assert_allclose(raw.matrix[raw.rows["Oslo"]], model.wv["Oslo"], atol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no vectors|not whole"),
        (b"a 1 2\nb 1 2\nc 1\n", "line 3: A row needs a word and 2 numbers"),
        (b"a 1 2\nb 1 2\nc 1 x\n", "not whole vectors"),
        (b"5 2\na 1 2\nb 1 2\n", "not whole vectors"),
        (b"Just some prose.\n", "line 1"),
        (gzip.compress(b"\x80\x04pickle"), "line 1"),
    ],
)
def test_a_faulty_file_gets_a_clear_error(tmp_path, content, message):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(BlindnerError, match=message):
        read(tmp_path / "a.txt")


def test_a_spacy_pipeline(tmp_path):
    import spacy

    nlp = spacy.blank("xx")
    nlp.to_disk(tmp_path / "empty")
    with pytest.raises(BlindnerError, match="no word vectors"):
        read(tmp_path / "empty")
    for word, vector in zip(WORDS[:5], MATRIX, strict=False):
        nlp.vocab.set_vector(word, vector)
    nlp.to_disk(tmp_path / "full")
    raw = read(tmp_path / "full")
    assert (raw.matrix[[raw.rows[word] for word in WORDS[:5]]] == MATRIX[:5]).all()


def test_the_projection_is_the_tables_pca():
    table = WordVectors.fit(RawVectors.of_words(WORDS, MATRIX), 4)
    ours, theirs = vectors_of(table, *WORDS), PCA(4).fit_transform(normalize(MATRIX))
    theirs /= np.sqrt((theirs**2).sum(axis=1).mean())
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs), atol=0.02)


def test_a_missing_word_tries_its_other_cases_and_then_has_no_vector():
    table = WordVectors.fit(RawVectors.of_words(WORDS, MATRIX), 300)
    assert (vectors_of(table, "OSLO", "The") == vectors_of(table, "Oslo", "the")).all()
    assert not vectors_of(table, "absent").any()


def test_a_hub_models_word_is_the_mean_of_its_pieces(tmp_path):
    name = write_hub_model(tmp_path / "model", ["[UNK]", "##s", *WORDS[:-2]], MATRIX)
    table = WordVectors.fit(read(name), 300)
    assert table.pieces(["Oslos", "Bergen", "\ud800"]) == [[3, 1], [0], [0]]
    expected = (table.codes[[3, 1]] * table.steps).mean(axis=0)
    np.testing.assert_allclose(vectors_of(table, "Oslos")[0], expected, atol=1e-6)


def test_bfloat16_weights_in_shards(tmp_path):
    halves = (MATRIX.view(np.uint32) >> 16).astype(np.uint16)
    name = write_hub_model(tmp_path, ["[UNK]"], halves, "model.embed_tokens.weight")
    weights = tmp_path / "model.safetensors"
    data = weights.read_bytes()
    size = int.from_bytes(data[:8], "little")
    header = data[8 : 8 + size].replace(b'"U16"', b'"BF16"')
    (tmp_path / "part").write_bytes(len(header).to_bytes(8, "little") + header + data[8 + size :])
    weights.unlink()
    index = {"weight_map": {"model.embed_tokens.weight": "part", "other": "absent"}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    np.testing.assert_allclose(read(name).unit_rows(slice(None)), normalize(MATRIX), atol=0.01)
    (tmp_path / "part").write_bytes((tmp_path / "part").read_bytes()[:-500])
    with pytest.raises(BlindnerError, match="no complete safetensors"):
        read(name)


def test_a_hub_model_is_downloaded_once(tmp_path, monkeypatch):
    write_hub_model(tmp_path, ["[UNK]"], MATRIX)
    downloaded = []

    def download(name, file, local_files_only):
        if not local_files_only:
            downloaded.append(file)
        if file not in downloaded:
            raise huggingface_hub.errors.LocalEntryNotFoundError(file)
        return tmp_path / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert locate_vectors("hf:some/model") == locate_vectors("hf:some/model")
    assert downloaded == ["tokenizer.json", "model.safetensors"]


def test_offline_the_default_vectors_say_what_to_do(tmp_path):
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    program = "from blindner_cli.main import main; main()"
    command = [sys.executable, "-c", program, "lodo", "--systems", "robust"]
    result = subprocess.run(command, env=offline, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "--vectors hf:FOLDER" in result.stderr
    assert "Traceback" not in result.stderr


def test_clusters_never_mix_well_separated_groups():
    random = np.random.default_rng(0)
    groups = random.integers(4, size=400)
    points = directions((np.eye(8)[groups] + random.normal(scale=0.05, size=(400, 8))).astype("f4"))
    clusters = nearest(points, fit_centres(points, 16))
    assert all(len(set(groups[clusters == cluster])) == 1 for cluster in set(clusters))
    assert nearest(directions(np.zeros((1, 8), "f4")), points).tolist() == [-1]
