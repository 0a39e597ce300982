from blindner.data.document import Document, Sentence


def test_a_blinded_document_keeps_only_what_a_system_may_read():
    columns = {"pos": ("NNP",), "gold": ("B-LOC",)}
    sentences = Sentence(["Oslo"], [(0, 1, "LOC")], columns), Sentence(["Oslo"], (), columns)
    bare = Sentence(["Oslo"], (), {"pos": ("NNP",)})
    assert Document(sentences, "a", "news", "test").blinded() == Document((bare, bare))
