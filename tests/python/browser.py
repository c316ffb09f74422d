"""Uses the report and the playground in headless Chromium, and prints the names of the checks that passed."""

import json
import math
import re
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

MARKUP, REPORT, OWN, T5, TUNED, LOOKUP = sys.argv[1:]
SENTENCE = "The king saw two children."
expect.set_options(timeout=30_000)


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def visit(page, url):
    page.goto(url)
    settle(page)


def translate(page, sentence):
    page.get_by_label("Sentence").fill(sentence)
    page.keyboard.press("Enter")
    settle(page)


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size({"width": 1280, "height": 800})


def assert_has_both_schemes(page):
    for scheme, is_dark in [("dark", True), ("light", False)]:
        page.emulate_media(color_scheme=scheme)
        for colour in [
            page.evaluate("getComputedStyle(document.body).backgroundColor"),
            page.evaluate("getComputedStyle(document.querySelector('.map .paper')).fill"),
        ]:
            assert (int(re.findall(r"\d+", colour)[0]) < 128) == is_dark


def number(text):
    return float(text.replace("−", "-").rstrip("%"))


def report(page):
    page.goto(Path(REPORT).as_uri())
    expect(page.locator("#status")).to_contain_text("Training has ended")
    expect(page.locator(".chart")).to_have_count(4)
    expect(page.locator(".heads .thumbnail")).to_have_count(12)
    expect(page.locator("#samples")).to_contain_text(MARKUP)
    expect(page.locator("img, script")).to_have_count(0)
    assert_fits_a_phone(page)
    assert_has_both_schemes(page)


def playground(page):
    visit(page, OWN)
    translate(page, SENTENCE)
    assert "".join(page.locator("#source .token").all_inner_texts()) == "▁The▁king▁saw▁two▁children.</s>"
    best = page.locator("#translations label").first.inner_text()
    written = "".join(page.locator("#alternatives .heading .token").all_inner_texts())
    assert written == "▁" + best.replace(" ", "▁") + "</s>"
    assert "".join(page.locator("#tree .chosen text:not(.total)").all_text_contents()) == "<s>" + written
    expect(page.locator("#predictions tr")).to_have_count(5)

    # A click on a cell gives the weight that the map prints there, and that the scores lead to.
    printed = page.locator("#map text[font-size='10']").first
    printed.click(force=True)
    settle(page)
    weight = number(page.locator("#weight").inner_text())
    assert abs(weight - number(printed.text_content())) <= 0.6
    rows = [row.locator(".figure").all_inner_texts() for row in page.locator("#cell tr:has(.token)").all()]
    (score, share), (other_score, other_share) = sorted(([*map(number, row)] for row in rows), reverse=True)[
        :2
    ]
    assert abs(share * math.exp(other_score - score) - other_share) < 1.5
    with page.expect_download() as saved:
        page.locator("#download").click()
    assert Path(saved.value.path()).read_text().startswith("<svg")

    page.locator("#translations input").nth(1).check()
    settle(page)
    assert "".join(page.locator("#alternatives .heading .token").all_inner_texts()) != written

    expect(page.locator("#switches label span").first).to_have_text(re.compile(r"\d"))
    for layer in page.locator("#switches .card").last.get_by_role("button").all():
        layer.click()
    settle(page)
    expect(page.locator("#outcome")).to_contain_text("With 4 off")
    assert page.locator("#outcome td").all_inner_texts()[1].strip() != best
    page.locator("#all-on").click()
    expect(page.locator("#translations label").first).to_have_text(best)
    assert_fits_a_phone(page)
    assert_has_both_schemes(page)


def keyboard(page):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        raise AssertionError(f"Tab does not reach {selector}")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
            settle(page)

    visit(page, OWN)
    tab_to("#step")
    press("Home", "ArrowRight")
    expect(page.locator("#step-name")).to_contain_text("Step 2 of")
    expect(page.locator("#candidates .pruned")).to_have_count(20)
    expect(page.locator("#tree svg > g:not(.later)")).to_have_count(3)
    tab_to("#kinds input")
    press("ArrowLeft")
    tab_to("#thumbnails input")
    title = page.locator("#map title").text_content()
    press("ArrowRight")
    assert title.startswith("Decoder") and page.locator("#map title").text_content() != title
    tab_to("#map")
    press("ArrowUp", "ArrowRight")
    expect(page.locator("#cell")).to_contain_text("from the mask")
    tab_to("#switches input")
    press("Space")
    expect(page.locator("#all-on")).to_contain_text("1 off")


def markup(page):
    visit(page, OWN)
    translate(page, MARKUP)
    page.get_by_label("Or make it write your own").fill(MARKUP)
    page.keyboard.press("Enter")
    settle(page)
    for view in ["#source", "#alternatives", "#map"]:
        expect(page.locator(view)).to_contain_text("<E1 of ẹ>")
    expect(page.locator("img")).to_have_count(0)
    assert_fits_a_phone(page)
    translate(page, "dog " * 300)
    expect(page.get_by_role("alert")).to_contain_text("from 1 to 128")
    faults.remove(next(fault for fault in faults if "400" in fault))


def t5(page):
    visit(page, T5)
    page.get_by_label("Encoder", exact=True).check()
    expect(page.locator("#cell")).to_contain_text(re.compile("does not scale.*learned bias"))


def posterior(page):
    visit(page, TUNED)
    expect(page.locator("#translations")).to_contain_text(re.compile("reverse model.*language model"))
    cells = page.locator("#translations tr").nth(1).locator(".figure").all_inner_texts()
    *terms, score = [number(cell.split("=")[-1]) for cell in cells]
    assert len(terms) >= 3 and abs(sum(terms) - score) < 0.003


def lookup(page):
    visit(page, LOOKUP)
    expect(page.locator("#translations label").first).not_to_be_empty()
    expect(page.locator("section:visible")).to_have_count(1)


with sync_playwright() as playwright:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on the PATH")
    page = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"]).new_page()
    faults, passed = [], []
    own_places = (Path(REPORT).as_uri(), OWN, T5, TUNED, LOOKUP, "blob:")
    page.on("request", lambda request: request.url.startswith(own_places) or faults.append(request.url))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    for check in [report, playground, keyboard, markup, t5, posterior, lookup]:
        check(page)
        assert not faults, (check.__name__, faults)
        passed.append(check.__name__)
    print(json.dumps(passed))
