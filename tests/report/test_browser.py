"""The report, in Chromium."""

import itertools
import json
import shutil

import pytest

from foundations.run.command import dispatch
from foundations.theorems import CATALOGUE

FEW = "regex-address,sgd-step-tuning,hahn-banach-extension,attention-scaling,maurey-barron"
VISIBLE = """() => [...document.querySelectorAll('section[data-shown]')].filter(s => s.checkVisibility()).map(s =>
    [s.id, [...s.querySelectorAll('.checks .verdict')].filter(v => v.checkVisibility()).map(v => v.textContent)])"""
CUT_OFF = """selector => [...document.querySelectorAll(selector)]
    .filter(e => e.getBoundingClientRect().right > innerWidth + 1 || e.scrollWidth > e.clientWidth + 1)
    .map(e => (e.closest('section')?.id ?? '') + ' ' + e.tagName)"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll('p, td, li, label, figcaption, pre, .soft')]
    .map(e => parseFloat(getComputedStyle(e).fontSize)))"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture(scope="module", params=[FEW, pytest.param("", marks=pytest.mark.slow)], ids=["five claims", "all"])
def folder(request, browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    assert dispatch(["theorems", f"--config.claims={request.param}", f"--workdir={folder}"]) == 0
    return folder


@pytest.fixture
def page(browser, folder):
    """Whatever a test does with it, it must ask for no other address and log nothing."""
    address, heard = (folder / "report.html").as_uri(), []
    with browser.new_page() as page:
        page.on("request", lambda request: heard.append(request.url))
        page.on("console", lambda message: heard.append(message.text))
        page.on("pageerror", heard.append)
        page.goto(address)
        yield page
    assert [entry for entry in heard if not str(entry).startswith("data:")] == [address]


def test_the_filters_show_exactly_the_checks_that_match(page, folder):
    checks = json.loads((folder / "results.json").read_text())["checks"]
    traits = [(CATALOGUE[check["claim"]].chapter, check["verdict"], check["form"]) for check in checks]
    pairs = [("any", "any"), ("holds", "any"), ("refuted", "any"), ("any", "as-printed"), ("holds", "control")]
    for chapter, pair in itertools.product(("any", "2", "B"), pairs):
        for name, value in zip(("chapter", "verdict", "form"), (chapter, *pair), strict=True):
            page.check(f"#{name}-{value}")
        expected = {}
        for check, own in zip(checks, traits, strict=True):
            if all(value in ("any", trait) for value, trait in zip((chapter, *pair), own, strict=True)):
                expected.setdefault(check["claim"], []).append(check["verdict"])
        assert dict(page.evaluate(VISIBLE)) == expected
        assert page.locator(".contents a:visible").count() == len(expected)
        assert page.get_by_text("No check matches").is_visible() == (not expected)


def test_every_figure_and_formula_is_drawn_and_nothing_is_cut_off_on_a_phone_or_on_paper(page, folder):
    widths = page.eval_on_selector_all("img, math", "all => all.map(e => e.naturalWidth ?? e.clientWidth)")
    assert page.locator("img").count() == len(list(folder.glob("figures/*.svg"))) and min(widths) > 0
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate(CUT_OFF, "html, img, pre, form, .contents, .checks") == []  # a long formula scrolls
    assert page.evaluate(SMALLEST_TEXT) >= 12
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4, less margins of 15 mm
    assert page.evaluate(CUT_OFF, "html, img, pre, table, math[display=block]") == []
    assert page.evaluate(SMALLEST_TEXT) >= 10
    assert page.pdf(format="A4").count(b"/Type /Page\n") > 1
