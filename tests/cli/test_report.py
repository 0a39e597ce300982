import shutil

import pytest

from tests.report.reports import VERSION_1, stored


@pytest.mark.parametrize(
    ("format", "ending"),
    [("text", "txt"), ("markdown", "md"), ("latex", "tex"), ("csv", "csv"), ("json", "json")],
)
def test_the_flag_or_the_files_ending_gives_the_format(cli, tmp_path, format, ending):
    printed = cli("report", VERSION_1 / "lodo", "--format", format).stdout
    assert printed == stored("lodo").render(format) + "\n"
    assert not cli("report", VERSION_1 / "lodo", "-o", tmp_path / f"a.{ending}").stdout
    cli("report", VERSION_1 / "lodo", "--format", format, "-o", tmp_path / "b.html")
    assert {file.read_text("utf-8") for file in tmp_path.iterdir()} == {printed}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent: This is not a run folder"),
        (["run", "-o", "report.doc"], "The ending .doc names no format"),
        (["run", "--format", "pdf"], "'pdf' is not one of"),
        (["run", "-o", "run"], "it is a folder"),
        (["run", "-o", "run/results.json"], "it is also an input"),
    ],
)
def test_a_mistake_gets_one_message(cli, tmp_path, monkeypatch, arguments, message):
    shutil.copytree(VERSION_1 / "lodo", tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    result = cli("report", *arguments)
    assert result.exit_code != 0
    assert message in result.stderr
