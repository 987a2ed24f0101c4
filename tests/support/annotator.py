"""An annotator at a real browser, who has nothing but a printed login."""

from copy import copy

from playwright.sync_api import expect

PATIENCE = 120_000
"""It only keeps a fault from hanging the suite."""


class AtScreen:
    def __init__(self, page, login):
        self.page = page
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page.goto(login.link)
        page.fill("#email", login.email)
        page.fill("#password", login.password)
        page.keyboard.press("Enter")

    def in_new_tab(self):
        """The same annotator, with this page open a second time."""
        with self.page.context.expect_page() as opened:
            self.page.evaluate("() => { open(location.href, '_blank', 'noopener') }")
        other = copy(self)
        other.page = opened.value
        other.page.set_default_timeout(PATIENCE)
        return other

    def sees(self, text, where="body"):
        expect(self.page.locator(where).first).to_contain_text(text)

    def sees_answer(self, text):
        self.sees(text, ".sides")
        # The editor ignores a key until it is done with the last answer.
        self.page.wait_for_function("() => window.Htx && !Htx.isLoading && !Htx.isSubmitting")

    def answer_shown(self):
        """Its words, if any. A wait outlasts the reload by which a finished page gets new work."""
        words = "() => ` ${document.querySelector('.judged .box')?.innerText ?? ''}`"
        return self.page.wait_for_function(words).json_value().split()

    def chosen(self):
        return [each.get_attribute("name") for each in self.page.locator(".audit :checked").all()]

    def choose(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        expect(self.page.locator(".audit :checked")).to_have_count(len(keys))

    def submit(self, *keys):
        """Choose by hotkeys, or skip with none, and wait for the server to acknowledge it."""
        self.choose(*keys)
        with self.page.expect_response(lambda r: "/annotations" in r.url and r.ok):
            self.page.keyboard.press("Control+Enter" if keys else "Control+Space")
