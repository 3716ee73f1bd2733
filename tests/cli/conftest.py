import pytest
from click.testing import CliRunner

from steadfit.cli import main


@pytest.fixture
def steadfit(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, stdin=None):
        done = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done

    return run
