import csv
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
from click.testing import CliRunner
from opensearchpy import OpenSearch

from altquery.cli.main import altquery
from altquery_trainer.demo.catalogue import catalogue
from altquery_trainer.demo.simulate import simulated_log
from commands import invoke, run, running
from harness import add_documents

GUIDE = Path(__file__).parents[3] / "docs/your-data.md"


def test_search_shows_plain_beside_expanded_and_why(client):
    shown = invoke("search", "lawn", "sprkinler", "--server", client.address)
    assert re.search(r"Plain search \(\d+\) +With altquery \(\d+\)", shown)
    assert re.search(r"lawn sprinkler +spelling", shown)
    answer = json.loads(
        invoke("search", "telly", "--json", "--filter", "in_stock=true", ALTQUERY_SERVER=client.address)
    )
    assert "Television" in answer["hits"][0]["source"]["title"] and answer["degraded"] is False


def test_expand_and_classify(client):
    lines = invoke("expand", "sprkinler", "--json", "--server", client.address).splitlines()
    assert "sprinkler" in [json.loads(line)["text"] for line in lines]
    assert re.search(
        r"sprinkler +spelling +0\.\d+", invoke("expand", "sprkinler", "--server", client.address)
    )
    assert "Furniture" in invoke("classify", "couch", "--server", client.address)


def test_markup_and_control_characters_stay_text(client):
    assert "[red]sofa [2J" in invoke("search", "[red]sofa\x1b[2J", "--server", client.address)


def test_a_flag_beats_a_variable_which_beats_the_file(client, tmp_path):
    config = tmp_path / "altquery.toml"
    config.write_text(
        f'server = "{client.address}"\nlimit = 4\nmin-users = 5\n[search]\nlimit = 3\njson = true\n'
    )

    def hits(*flags, **variables):
        return len(
            json.loads(invoke("search", "sofa", *flags, ALTQUERY_CONFIG=str(config), **variables))["hits"]
        )

    assert [hits(), hits(ALTQUERY_LIMIT="2"), hits("--limit", "1", ALTQUERY_LIMIT="2")] == [3, 2, 1]
    config.write_text("limmit = 4")
    assert "limmit" in CliRunner().invoke(altquery, ["search", "sofa", "--config", str(config)]).output


def test_client_commands_load_nothing_heavy(client):
    script = (
        "import sys; from altquery.cli.main import altquery\n"
        f"altquery(['search', 'sofa', '--server', '{client.address}'], standalone_mode=False)\n"
        "print({'torch', 'numpy', 'polars', 'opensearchpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def test_each_failure_is_one_message_and_a_status(shop, client, tmp_path):
    damaged = shutil.copytree(shop.folder / "bundle", tmp_path / "damaged")
    (damaged / "parts.json").write_text("{")
    out, cluster = ("--out", tmp_path / "out"), ("--opensearch", shop.cluster.opensearch)
    for arguments, status, message in [
        (("search", " ", "--server", client.address), 2, "The query is empty."),
        (("expand", "x" * 600, "--server", client.address), 2, "the limit is 512"),
        (("search", "sofa", "--server", "127.0.0.1:1"), 1, "No altquery server answers at 127.0.0.1:1"),
        (("serve", tmp_path / "nothing"), 1, "There is no bundle at"),
        (("triton", damaged), 1, "parts.json has changed"),
        (("train", *out), 2, "nothing to train on"),
        (("train", "--index", "altquery-missing", *cluster, *out), 1, "has no index 'altquery-missing'"),
        (("train", "--index", "any", "--opensearch", "http://127.0.0.1:1", *out), 1, "cannot be reached"),
    ]:
        result = run(*arguments)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        assert (
            message in result.stderr
            and result.stderr.startswith("Error: ")
            and result.stderr.count("\n") == 1
        )


def test_index_loads_csv_so_that_numbers_sort(shop, index_name, tmp_path):
    (tmp_path / "docs.csv").write_text("sku;title;price\n007;Red kettle;10\n008;Blue kettle;9,5\n")
    shown = invoke(
        "index",
        tmp_path / "docs.csv",
        "--index",
        index_name,
        "--id-field",
        "sku",
        "--opensearch",
        shop.cluster.opensearch,
    )
    assert "Loaded 2 documents" in shown
    with OpenSearch(shop.cluster.opensearch) as engine:
        assert [
            hit["_id"] for hit in engine.search(index=index_name, body={"sort": "price"})["hits"]["hits"]
        ] == ["008", "007"]


def test_tasks_labels_a_whole_log(tmp_path):
    queries = ["cordless drill", "=velvet sofa", "cordless drill 18v", "grey velvet sofa"]
    rows = [f"a,2024-05-01 10:0{minute}:00,{query}" for minute, query in enumerate(queries)]
    (tmp_path / "log.csv").write_text("\n".join(["user,time,query", *rows]))
    labelled = list(
        csv.DictReader(io.StringIO(invoke("tasks", tmp_path / "log.csv", "--pretrained", "none")))
    )
    assert [row["task"] for row in labelled] == ["1", "2", "1", "2"]
    assert labelled[1]["query"] == "'=velvet sofa"


def test_triton_stops_on_ctrl_c_and_leaves_no_process(shop):
    with running("triton", shop.folder / "bundle", "--port", 0) as triton:
        assert "ready at 127.0.0.1:" in triton.first_line
        children = psutil.Process(triton.pid).children(recursive=True)
    assert triton.returncode == 0 and len(children) > 5
    assert not [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]


def test_the_guide_takes_a_log_to_a_report_and_a_running_server(shop, index_name, tmp_path, monkeypatch):
    add_documents(shop.cluster, index_name, catalogue())
    simulated_log(searches=500).write_csv(tmp_path / "searches.csv")
    monkeypatch.chdir(tmp_path)
    variables = {
        "ALTQUERY_OPENSEARCH": shop.cluster.opensearch,
        "ALTQUERY_EFFORT": "0.03",
        "ALTQUERY_QUICK": "1",
        "ALTQUERY_PORT": "0",
    }
    lines = re.findall(r"^altquery (.*)", GUIDE.read_text().replace("products", index_name), re.MULTILINE)
    inspect, train, evaluate, serve, search = (shlex.split(line, comments=True) for line in lines)

    assert re.search(r"Rows +500", invoke(*inspect, **variables))
    assert re.search(r"clicked titles +\d+", invoke(*train, **variables))
    assert "nDCG@10" in invoke(*evaluate, **variables)
    assert "<svg" in (tmp_path / "report/report.html").read_text()
    with running(*serve, cwd=tmp_path, **variables) as server:
        address = re.search(r"127\.0\.0\.1:\d+", server.first_line)[0]
        assert "Lawn Sprinkler" in invoke(*search, ALTQUERY_SERVER=address)
    assert server.returncode == 0
