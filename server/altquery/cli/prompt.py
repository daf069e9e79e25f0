"""A search box in the terminal, on the Preview stream."""

import asyncio
from collections.abc import Iterable
from queue import SimpleQueue

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput

from altquery.cli.remote import typed
from altquery.cli.replies import hit_label
from altquery.client import Client
from altquery.errors import AltqueryError
from altquery.v1 import query_pb2 as pb

HELP = "Tab takes the first suggestion. Enter or Ctrl-D leaves."


def live_prompt(client: Client, template: pb.PreviewRequest) -> str:
    """What was in the box at the end. Every keystroke is sent as `template` with a prefix."""
    return asyncio.run(_Prompt(client, template).run())


class _Prompt:
    def __init__(self, client: Client, template: pb.PreviewRequest) -> None:
        self._client, self._template = client, template
        self._title_field = client.info().title_field
        self._keystrokes: SimpleQueue[pb.PreviewRequest | None] = SimpleQueue()
        self._reply = pb.PreviewResponse()
        self._box = Buffer(multiline=False, on_text_changed=self._send)
        keys = KeyBindings()
        keys.add("tab")(self._take_first)
        for key in ("enter", "c-d", "c-c"):
            keys.add(key)(lambda event: event.app.exit())
        line = Window(BufferControl(self._box, [BeforeInput("> ")]), height=1)
        layout = Layout(HSplit([line, Window(FormattedTextControl(self._lines))]))
        self._screen: Application[None] = Application(layout, key_bindings=keys, erase_when_done=True)

    async def run(self) -> str:
        self._send(self._box)
        replies = self._client.stubs[pb.PreviewRequest](iter(self._keystrokes.get, None))
        try:
            await self._screen.run_async(lambda: self._start(replies))
        finally:
            self._keystrokes.put(None)
            replies.cancel()
        return self._box.text

    def _start(self, replies: Iterable[pb.PreviewResponse]) -> None:
        self._screen.create_background_task(self._listen(replies))

    async def _listen(self, replies: Iterable[pb.PreviewResponse]) -> None:
        try:
            await asyncio.to_thread(self._receive, replies)
        except AltqueryError as error:
            self._screen.exit(exception=error)

    def _receive(self, replies: Iterable[pb.PreviewResponse]) -> None:
        with self._client.translating():
            for reply in replies:
                self._reply = reply
                self._screen.invalidate()

    def _send(self, box: Buffer) -> None:
        request = pb.PreviewRequest(prefix=typed(box.text))
        request.MergeFrom(self._template)
        self._keystrokes.put(request)

    def _take_first(self, _: KeyPressEvent) -> None:
        for best in self._reply.suggestions[:1]:
            self._box.document = Document(best.text)

    def _lines(self) -> StyleAndTextTuples:
        reply = self._reply
        lines = [("", each.text) for each in reply.suggestions]
        lines += [("fg:ansicyan", f"→ {hit_label(hit, self._title_field)}") for hit in reply.hits]
        lines += [("fg:ansiyellow", f"Degraded: no answer from {name}.") for name in reply.left_out]
        lines.append(("fg:ansired", reply.error) if reply.error else ("fg:ansibrightblack", HELP))
        return [(style, f"  {' '.join(text.split())}\n") for style, text in lines]
