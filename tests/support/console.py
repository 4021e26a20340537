"""Real Chromium at the console. Every tab reports what left its origin and what it logged as an error."""

import os
from contextlib import asynccontextmanager

import pytest

from agent.system.errors import DeskhandError
from agent.web.browser import find_chromium

FLAGS = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@asynccontextmanager
async def open_chromium():
    try:
        program = find_chromium("")
    except DeskhandError as error:
        pytest.skip(str(error))
    from playwright.async_api import async_playwright, expect

    expect.set_options(timeout=60_000)
    async with async_playwright() as playwright:
        options = {"executable_path": program, "args": FLAGS, "chromium_sandbox": os.geteuid() != 0}
        async with await playwright.chromium.launch(**options) as browser:
            yield browser


@asynccontextmanager
async def open_tab(browser, daemon, path="/", refused=(), **options):
    """Signed in. `refused` lists the HTTP statuses and network errors that the test provokes."""
    faults = []
    expected = [f"status of {each}" if isinstance(each, int) else each for each in refused]

    def logged(message):
        if message.type == "error" and not any(each in message.text for each in expected):
            faults.append(message.text)

    def requested(request):
        if not request.url.removeprefix("blob:").startswith(f"{daemon.url}/"):
            faults.append(request.url)

    async with await browser.new_context(reduced_motion="reduce", **options) as context:
        context.set_default_timeout(60_000)
        context.on("request", requested)
        page = await context.new_page()
        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(str(error)))
        await page.goto(f"{daemon.url}{path}{daemon.sessions.new_link()}")
        try:
            await page.get_by_role("heading", level=1).wait_for()
            yield page
        finally:
            assert faults == []


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def visit(page, address):
    await page.evaluate("address => { location.hash = address }", f"#/{address}")


async def say(page, text):
    await button(page, "Send").wait_for()
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.keyboard.press("Enter")
