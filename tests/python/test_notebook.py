"""Results in a real Jupyter kernel."""

from contextlib import closing
from html.parser import HTMLParser

import nbclient
import nbformat
import optally
import pytest

from tests.html.browser import CHROMIUM, Browser
from tests.support.skips import REASONS
from tests.support.timing import wait_until


def attributes_of_frame(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    ((tag, attributes),) = found
    assert tag == "iframe"
    return attributes


@pytest.fixture
def outputs(steps, tmp_path):
    cells = [
        f"import optally\nreport = optally.load({str(steps)!r})\nreport",
        "report.table('gpu_trace', top=1)",
        "optally.diff(report, report)",
        "with optally.profile() as profile, optally.range('cell'): pass\nprofile.report.table('ranges')",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, startup_timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    return [cell.outputs[-1]["data"] for cell in notebook.cells]


def test_a_report_displays_as_the_html_page(command, steps, outputs):
    report, table, diff, profiled = outputs
    assert attributes_of_frame(report["text/html"])["srcdoc"] == command("report", steps, "--format", "html").stdout
    assert report["text/plain"].strip() == command("report", steps).stdout.strip()
    assert "sgemm" in table["text/plain"]
    assert "aten::mm" in attributes_of_frame(diff["text/html"])["srcdoc"]
    assert "cell" in profiled["text/plain"]


@pytest.mark.skipif(not CHROMIUM, reason=REASONS["chromium"])
def test_the_page_and_its_links_work_in_the_frame(steps, tmp_path):
    (tmp_path / "notebook.html").write_text("<!doctype html><meta charset=utf-8>" + optally.load(steps)._repr_html_())
    with closing(Browser()) as browser:
        browser.open(tmp_path / "notebook.html")
        (frame,) = browser.call("Page.getFrameTree")["frameTree"]["childFrames"]
        context = browser.call("Page.createIsolatedWorld", frameId=frame["frame"]["id"])["executionContextId"]

        def in_frame(expression):
            return browser.call("Runtime.evaluate", expression=expression, contextId=context)["result"].get("value")

        assert "aten::relu" in in_frame("document.querySelector('main').innerText")
        in_frame("document.querySelector('nav a[href=\"#timeline\"]').click()")
        wait_until(lambda: in_frame("document.querySelector('header [aria-current]').innerText") == "Timeline")
        assert browser.errors() == []
