import asyncio
import json
import os
import re
import shutil
from dataclasses import replace

import pytest
from playwright.async_api import async_playwright, expect

from altquery.api.service import QueryService
from altquery.execute.load import load_documents
from altquery.settings import ClusterSettings
from altquery_trainer.demo.catalogue import catalogue
from harness import PATIENT

HOSTILE = "<img src=x onerror=alert(1)> Television"

expect.set_options(timeout=1000 * PATIENT)


@pytest.fixture(scope="module")
async def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH.")
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield launched
        await launched.close()


@pytest.fixture
async def page(start, browser):  # after `start`, so that it closes before the server drains
    """A page on which no script may fail, and nothing may break the content security policy."""
    context = await browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    opened, problems = await context.new_page(), []
    opened.on("pageerror", lambda error: problems.append(error.message))
    opened.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
    yield opened
    await context.close()
    assert not problems


async def search(page, query):
    await page.get_by_role("combobox").fill(query)
    await page.keyboard.press("Enter")


async def test_typing_previews_and_the_keyboard_searches(page, start, shop, index_name):
    kept = [each for each in catalogue() if "Television" not in each["title"]]
    televisions = [each for each in catalogue() if each not in kept][:3]
    products = [*kept, *televisions[:2], televisions[2] | {"title": HOSTILE}]
    await load_documents(shop.cluster, index_name, ((each["id"], each) for each in products))
    url, requested = await start(index=index_name), []
    page.on("request", lambda request: requested.append(request.url))
    await page.goto(url)
    box, first = page.get_by_role("combobox"), page.get_by_role("option").first

    await box.press_sequentially("telev")
    await expect(page.locator("#popup")).to_have_attribute("aria-busy", "false")
    await expect(first).to_contain_text("television")
    await expect(page.locator("#preview")).to_contain_text(HOSTILE)
    await box.press("Escape")
    await expect(box).to_have_attribute("aria-expanded", "false")
    await box.press("ArrowDown")
    await expect(page.locator("#preview")).to_contain_text(HOSTILE)
    await expect(box).to_have_attribute("aria-expanded", "true")
    await box.press("ArrowDown")
    await expect(first).to_have_attribute("aria-selected", "true")
    await expect(box).to_have_attribute("aria-activedescendant", await first.get_attribute("id"))
    await box.press("Enter")
    await expect(box).to_have_value(re.compile("^television"))
    await expect(page.locator("#plain")).to_contain_text(HOSTILE)
    await expect(page.locator("#expanded")).to_contain_text(HOSTILE)

    assert await page.locator("main img").count() == 0
    assert all(address.startswith(url) for address in requested)
    await page.set_viewport_size({"width": 320, "height": 640})
    assert await page.locator("html").evaluate("html => html.scrollWidth") == 320


async def test_an_example_shows_the_difference_and_why(page, start, tmp_path):
    await page.goto(await start(examples={"telly": "a synonym"}, record=tmp_path))
    await page.get_by_role("button", name="telly").click()
    await expect(page.locator("#plain")).to_contain_text("Nothing found")
    await expect(page.locator("#expanded li").first).to_contain_text("Television")
    await expect(page.locator("#expanded .move").first).to_have_text("new")
    await expect(page.locator("#alternatives")).to_contain_text(re.compile(r"\d\.\d\d"))
    await expect(page.locator("#intent")).to_contain_text("Electronics")
    await expect(page.locator("#timings")).to_contain_text(" ms")

    await page.get_by_text("OpenSearch query").click()
    await page.get_by_role("button", name="Copy").click()
    await expect(page.get_by_role("button", name="Copied")).to_be_visible()
    copied = await page.evaluate("navigator.clipboard.readText()")
    assert "telly" in json.dumps(json.loads(copied)["query"])
    assert not any(b"telly" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


async def test_a_slow_answer_is_given_up_and_never_shown(page, start):
    waiting, abandoned = asyncio.Event(), asyncio.Event()

    class Slow(QueryService):
        async def search(self, message):
            if message.query == "grill" and message.explain:
                waiting.set()
                try:
                    await asyncio.Event().wait()
                finally:
                    abandoned.set()
            return await super().search(message)

    await page.goto(await start(Slow))
    await search(page, "grill")
    await asyncio.wait_for(waiting.wait(), PATIENT)
    await search(page, "telly")
    await asyncio.wait_for(abandoned.wait(), PATIENT)
    await expect(page.locator("#expanded h2")).to_contain_text("telly")
    await expect(page.get_by_role("alert")).to_be_hidden()


async def test_degraded_answers_and_errors_are_said_plainly(page, start, dead_address):
    await page.goto(await start(triton=dead_address))
    await search(page, "television")
    await expect(page.locator("#degraded")).to_contain_text("made without")
    await expect(page.locator("#expanded li").first).to_be_visible()

    await page.context.set_offline(True)
    await search(page, "grill")
    await expect(page.get_by_role("alert")).to_contain_text("does not answer")
    await expect(page.locator("#expanded")).to_be_hidden()

    await page.context.set_offline(False)
    await page.goto(await start(cluster=ClusterSettings(f"http://{dead_address}")) + "/#q=grill")
    await expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


async def test_the_tenant_box_appears_when_the_bundle_needs_it(page, start, shop):
    parts = replace(shop.bundle.parts, privacy=replace(shop.bundle.parts.privacy, by_tenant=True))
    await page.goto(await start(bundle=replace(shop.bundle, parts=parts)))
    await page.get_by_role("combobox").fill("television")
    await page.get_by_label("Tenant").fill("north")
    await page.keyboard.press("Enter")
    await expect(page.locator("#expanded li").first).to_contain_text("Television")


async def test_the_page_asks_once_for_a_token(page, start, tmp_path):
    secret, asked = "0123456789abcdef", []
    (tmp_path / "tokens").write_text(f'[[token]]\nsecret = "{secret}"')
    page.on("dialog", lambda dialog: asked.append(dialog.message) or dialog.accept(secret))
    await page.goto(await start(tokens=tmp_path / "tokens"))
    await search(page, "telly")
    await expect(page.locator("#expanded")).to_contain_text("Television")
    assert asked == ["This server needs a token."]
