import json

import pytest
from click.testing import CliRunner

from collab_cli.cli.main import main


@pytest.fixture
def collab(tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, stdin=None):
        threads = (
            ["--threads", "1"] if arguments[0] in ("ask", "eval") and "--threads" not in arguments else []
        )
        result = CliRunner().invoke(
            main, [*map(str, arguments), *threads], input=stdin, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments and not status else result

    return run
