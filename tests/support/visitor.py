"""The demo as a process, and someone who uses its page in a browser."""

import re
import subprocess

from playwright.sync_api import expect

from tests.support.process import PROGRAM, environment

PATIENCE_MS = 30_000
_FOLLOWS = 4  # Node.DOCUMENT_POSITION_FOLLOWING
expect.set_options(timeout=PATIENCE_MS)


class Demo:
    def __init__(self, folder):
        self._folder, self._process = folder, None

    def address(self):
        """Starts the process, unless it is running."""
        if not self._process:
            a_real_set_up = environment({"POLICY_FILE": "missing.toml", "ALLOWED_USERS": "U0SOMEONE1"})
            self._process = subprocess.Popen(
                [*PROGRAM, "demo"], cwd=self._folder, env=a_real_set_up, stdout=subprocess.PIPE, text=True
            )
            self._url = re.search(r"http://\S+", self._process.stdout.readline())[0]
        return self._url

    def end(self):
        if process := self._process:
            self._process = None
            process.terminate()
            process.communicate(timeout=30)  # Returns once the bot's process has closed the pipe too.
            assert process.returncode == 0


class Visitor:
    def __init__(self, page, url):
        self.page, self.problems = page, []
        self.thread, self.hint = page.locator("#thread"), page.locator("#hint")
        self.composer = page.locator(".composer input:visible").last
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.problems.append(error))
        page.on("request", lambda request: request.url.startswith(url) or self.problems.append(request.url))
        page.goto(url)

    def sees(self, text, within=None):
        """Also checks that nothing scrolls sideways."""
        found = (within or self.page).get_by_text(text).locator("visible=true").last
        found.wait_for()
        assert self.page.evaluate(
            "[...document.querySelectorAll('html, .scrolls')].every(box => box.scrollWidth <= box.clientWidth)"
        )
        return found

    def taps(self, label, within=None):
        (within or self.page).get_by_role("button", name=re.compile(rf"^{label}\b")).last.click()

    def goes_to(self, tab):
        link = self.page.get_by_role("navigation").get_by_role("link", name=tab)
        link.click()
        expect(link).to_have_attribute("aria-current", "page")

    def writes(self, text):
        self.composer.fill(text)
        self.composer.press("Enter")
        expect(self.composer).to_have_value("")

    def message(self, text):
        return self.page.locator("#conversation article", has_text=text).last

    def opens_thread(self, text):
        self.message(text).locator(".replies").click()
        expect(self.thread.locator("article").first).to_contain_text(text)

    def tabs_to(self, target):
        target.wait_for()
        for _ in range(100):
            position = target.evaluate("element => document.activeElement.compareDocumentPosition(element)")
            if not position:
                return
            self.page.keyboard.press("Tab" if position & _FOLLOWS else "Shift+Tab")
        raise AssertionError(f"Tab never reaches {target}")
