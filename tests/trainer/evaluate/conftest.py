import json

import pytest
from click.testing import CliRunner

from altquery.cli.main import altquery


@pytest.fixture(scope="session")
def run_eval(opensearch_url):
    """Runs `altquery eval`. Gives its report when `--json` is among the arguments, else what it printed."""

    def run(*arguments):
        command = ["eval", *map(str, arguments), "--opensearch", opensearch_url]
        result = CliRunner().invoke(altquery, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run
