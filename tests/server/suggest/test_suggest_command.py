import io
import json
import threading

from click.testing import CliRunner
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output.plain_text import PlainTextOutput

from altquery.cli.prompt import live_prompt
from altquery.cli.suggest import suggest
from altquery.v1 import query_pb2 as pb


def test_a_prefix_gets_a_table_or_json(client):
    def run(*arguments):
        return CliRunner().invoke(suggest, [*arguments, "--server", client.address])

    assert "desk lamp" in run("desk", "l").output
    assert json.loads(run("desk l", "--json").output)["suggestions"][0]["text"] == "desk lamp"
    assert "needs a terminal" in run().output


def test_the_live_prompt_suggests_as_keys_are_pressed(client):
    drawn = threading.Event()

    class Screen(io.StringIO):
        def write(self, text):
            if "desk lamp" in text:
                drawn.set()
            return super().write(text)

    def person():
        keyboard.send_text("desk l")
        drawn.wait(30)
        keyboard.send_text("\t\r")

    with create_pipe_input() as keyboard, create_app_session(keyboard, PlainTextOutput(Screen())):
        typing = threading.Thread(target=person)
        typing.start()
        assert live_prompt(client, pb.PreviewRequest(limit=1, hit_count=0)) == "desk lamp"
        typing.join()
