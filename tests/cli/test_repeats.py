"""A flag that takes one value, given more than once."""

import pytest

pytestmark = pytest.mark.usefixtures("workplace")


def test_a_second_text_column_is_refused(cli):
    flags = "--input-format csv --text-column a --text-column=b"
    result = cli("tag", "m.model", *flags.split(), input="a,b\nOslo,Acme\n")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--text-column takes one value, and was given 'a' and 'b'" in result.stderr


def test_an_override_works_and_is_warned_of(cli):
    result = cli("report", "run", "--format", "csv", "--format", "json", "-o", "x", "--output", "-")
    assert result.stdout == cli("report", "run", "--format", "json").stdout
    assert "--format takes one value, and was given 'csv' and 'json'. Only" in result.stderr
    assert "--output takes one value, and was given 'x' and '-'" in result.stderr


def test_a_list_is_shown_how_to_be_written(cli):
    result = cli("compare", "a.conll", "a.conll", "b.conll", "--names", "x", "--names", "y")
    assert "For all of them, write --names x,y." in result.stderr


@pytest.mark.parametrize(
    "flags", ["--scheme BIO --scheme BIO", "--json --json", "--drop-types LOC --drop-types ORG"]
)
def test_a_harmless_repeat_is_silent(cli, flags):
    result = cli("score", "a.conll", "b.conll", *flags.split())
    assert (result.exit_code, result.stderr) == (0, "")
