import re
import shutil
import subprocess

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.process import PROGRAM, environment

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture
def demo_url(tmp_path):
    a_real_set_up = {"POLICY_FILE": "missing.toml", "ALLOWED_USERS": "U0SOMEONE1"}
    with subprocess.Popen(
        [*PROGRAM, "demo"], cwd=tmp_path, env=environment(a_real_set_up), stdout=subprocess.PIPE, text=True
    ) as demo:
        yield re.search(r"http://\S+", demo.stdout.readline())[0]
        demo.terminate()
    assert demo.returncode == 0


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
async def test_a_visitor_on_a_phone_is_refused_as_a_member_and_approves_as_an_approver(demo_url):
    async def sees(text):
        await expect(page.get_by_text(text).first).to_be_visible(timeout=30_000)
        assert await page.evaluate("[...document.querySelectorAll('html, main')].every(e => e.scrollWidth <= 390)")

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        page, requested, errors = await browser.new_page(viewport={"width": 390, "height": 780}), [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        await page.goto(demo_url)
        await sees("the assistant is scripted")
        await page.get_by_label("Task").fill("book a room <img src=x>")
        await page.get_by_role("button", name="New task").click()
        await sees("book a room <img src=x>")
        await page.get_by_label("Choose one").select_option(label="Friday")
        await page.get_by_role("button", name="Submit").click()
        await page.get_by_role("button", name="Allow once").click()
        await sees("can approve or reject this")
        await page.get_by_label("You are").select_option(label="As Approver")
        await page.get_by_role("button", name="Allow once").click()
        await sees("Done in")
        await sees("DEMO-42")
        await browser.close()
    assert ([url for url in requested if not url.startswith(demo_url)], errors) == ([], [])
