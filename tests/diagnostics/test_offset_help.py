import json

from blindner.diagnostics.standoff import OffsetHelp, offset_help, offset_warnings
from tests.io.labelled import read


def test_cut_tokens_and_joined_sentences_are_counted_by_domain(tmp_path):
    text = "Oslos mayor saw Yahoo! News with Bo."
    spans = [[0, 4, "LOC"], [16, 27, "ORG"], [33, 35, "PER"]]
    records = [{"domain": "a", "label": spans}, {"domain": "b", "label": spans[2:]}]
    documents = read(tmp_path, json.dumps([r | {"text": text} for r in records])).documents
    assert offset_help(documents) == {"a": OffsetHelp(1, 1, 2, 3), "b": OffsetHelp(0, 0, 0, 1)}
    (message,) = offset_warnings(documents)
    assert message.startswith("In a,") and "2 of its 3 entities" in message
