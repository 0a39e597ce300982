import pytest

from blindner.lexicons.cluster_file import read_clusters


@pytest.mark.parametrize("text", ['the\t12\n"\t7\n', '"the"\t"12"\n""""\t"7"\n'])
def test_quotes_are_words_unless_every_cell_has_them(tmp_path, text):
    (path := tmp_path / "clusters.tsv").write_text(text)
    assert read_clusters(path) == {"the": "12", '"': "7"}
