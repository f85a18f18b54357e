import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from discovery import CapabilityDescriptor
from discovery.evaluation import evaluate, html_page

MARKUP = """"'></title></svg></script><img src=x onerror="document.title='ran'">{{ 7 * 7 }}"""
REQUESTS = [
    {"query": "knead flour and yeast into dough for a sourdough loaf", "relevant": ["bake-bread"]},
    {"query": "forecast rain, wind and temperature for Lima", "relevant": ["plan-trip"]},
    {"query": "forecast rain, wind and temperature for Oslo", "relevant": ["refund"]},
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Open an engine's report. The page must log no error, and load nothing but itself."""
    page, file, events = browser.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("request", lambda request: events.append(request.url))

    def run(engine, requests):
        file.write_text(html_page(evaluate(engine, requests, baselines=False), engine.catalog), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield run
    page.close()
    assert events == [file.as_uri()]


def test_it_shows_the_figures_the_curve_the_misses_and_the_graph(visit, engine):
    page = visit(engine, REQUESTS)

    assert "0.333" in page.locator("tr", has_text="needed-shown").inner_text()
    assert "33%" in page.locator("#curve .current").text_content()
    assert "First is tool:sky/get_weather" in page.locator("#misses article").first.text_content()
    chain = ("skill:refund", "tool:list_charges", "tool:find_customer")
    lefts = [page.locator(f'[data-id="{id}"]').bounding_box()["x"] for id in chain]
    assert lefts[0] < lefts[1] < lefts[2]


def test_the_filter_narrows_the_misses_and_pointing_lights_the_neighbours(visit, engine):
    page = visit(engine, REQUESTS)

    page.fill("#filter", "OSLO")
    page.hover('[data-id="tool:find_customer"]')

    assert page.locator("#misses article:visible code").all_text_contents() == ["skill:refund"]
    assert set(page.locator(".node.lit text").all_text_contents()) == {"list_charges", "find_customer"}


def test_catalog_and_request_text_stays_text(visit, make_engine, shop):
    odd = CapabilityDescriptor(kind="skill", name=MARKUP, description=MARKUP, depends_on=["refund"])
    requests = [{"query": f"{MARKUP} x", "relevant": ["plan-trip"]}, {**REQUESTS[1], "relevant": [odd.id]}]

    page = visit(make_engine([*shop, odd]), requests)

    assert page.title() == "Retrieval report"
    assert page.locator("img").count() == 0
    for section in ("#never", "#misses", "#findings", "#graph"):
        assert MARKUP in page.locator(section).text_content()


def test_a_catalog_with_no_labels_or_edges_has_a_page(visit, make_engine, shop):
    page = visit(make_engine(shop[1:2]), [])

    assert "No requests were given" in page.inner_text("body")
    assert "no edges" in page.inner_text("#graph")
