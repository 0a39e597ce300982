from tests.io.labelled import write


def test_a_type_without_an_i_tag_or_in_the_target_only(cli, tmp_path):
    files = {"a.conll": "Bo\tB-PER\nleft\tO\n", "b.conll": "Al\tB-PER\nLee\tI-PER\nRome\tB-LOC\n"}
    result = cli("lodo", write(tmp_path, files), "--systems", "crf", "--jobs", 1)
    assert result.exit_code == 0
    (line,) = (line for line in result.stdout.splitlines() if "no source has" in line)
    assert line.startswith("b ") and "LOC" in line and "PER" not in line
