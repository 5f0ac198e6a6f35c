"""What the pages say. tests/browser has how they look and behave."""

import json
from html.parser import HTMLParser

import pytest

from tests.browser.plans import plan_input, racks
from tests.cli.calls import podtug
from tests.e2e.faults import app

STATES = ("passed", "stopped", "unknown", "ahead")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs).get("class")))
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data

    @property
    def steps(self):
        return [state for _, state in self.tags if state in STATES]


def test_a_report_shows_where_the_pod_stopped_and_when():
    status, out, _ = podtug("explain", "-f", "examples/ticket.txt", "-o", "html")
    page = Page(out)
    assert status == 1
    assert page.steps == ["passed", "passed", "stopped", "ahead", "ahead", *["passed"] * 5]
    assert "14m to 2m ago (x6)" in page.text


def test_check_passes_no_step():
    _, out, _ = podtug("check", "--offline", "-f", "-", "-o", "html", stdin=json.dumps(app("Bad/Name")).encode())
    assert Page(out).steps == ["unknown", "unknown", "stopped", "ahead", "ahead"]


def test_an_event_that_fails_the_gate_is_not_said_to_stop_a_pod():
    row = "40s (x48 over 14m)  Warning  FailedToRetrieveImagePullSecret  pod/web-0  Unable to retrieve some image pull secrets (old); attempting to pull the image may not succeed."
    status, out, _ = podtug("events", "-f", "-", "-o", "html", stdin=row.encode())
    page = Page(out)
    assert (status, page.steps, "40s ago (x48)" in page.text) == (1, [], True)


def test_a_failed_plan_names_its_conflict():
    text = plan_input(6, racks(2, 3), replicas=1, max_delay="100us")
    status, out, _ = podtug("plan", "-f", "-", "--time-limit", "1m", "-o", "html", stdin=text.encode())
    assert (status, "the least possible is 400 us" in Page(out).text) == (1, True)


@pytest.mark.parametrize("markup", ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>'])
def test_pasted_markup_stays_text_and_nothing_is_loaded(markup):
    paste = f'MountVolume.SetUp failed for volume "data" : the driver said {markup} and gave up'
    page = Page(podtug("explain", "-f", "-", "-o", "html", stdin=paste.encode())[1])
    assert markup in page.text
    assert not {"script", "img", "a", "link"} & {tag for tag, _ in page.tags}
    assert not {"src", "href", "onerror"} & page.attributes
