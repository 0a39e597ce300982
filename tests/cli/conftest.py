import shutil
import warnings

import pytest

from tests.cli.workplace import furnish


@pytest.fixture(scope="session")
def furnished(tmp_path_factory):
    with warnings.catch_warnings(action="ignore"):
        return furnish(tmp_path_factory.mktemp("workplace"))


@pytest.fixture
def workplace(furnished, tmp_path, monkeypatch):
    """A fresh copy of tests.cli.workplace, as the current folder."""
    monkeypatch.chdir(shutil.copytree(furnished, tmp_path / "here"))
    return tmp_path / "here"
