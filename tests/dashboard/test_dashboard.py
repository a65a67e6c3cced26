"""The dashboard in Chromium, against a service that has keys and a path prefix."""

import pytest
from playwright.sync_api import expect

from prevalent.drift.windows import DAY, now
from tests import samples
from tests.servers import Server

KEY = "a-key-for-these-tests"
MARKUP = "<img src=x onerror=alert(1)>"
DROP = """(zone, text) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "My Reviews.csv", { type: "text/csv" }));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
PAINTED = """(canvas, name) => {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(${name})`;
  const wanted = getComputedStyle(probe).color.match(/\\d+/g).map(Number);
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let at = 0; at < data.length; at += 4) count += wanted.every((value, i) => data[at + i] === value);
  return count;
}"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("dashboard"), KEY, admin_keys=KEY, root_path="/tools/p") as server:
        server.client.train("risk", samples.scores() | {"labels": [MARKUP] * 200 + ["no"] * 200})
        server.client.train("idle", samples.scores())
        for ago in range(20):
            scores = samples.scores(1000, 0.4 if ago < 3 else 0.2, ago)["scores"]
            server.client.estimate(
                "risk", {"scores": scores}, segments=[MARKUP, "b"] * 500, time=now() - ago * DAY
            )
        server.client.estimate("risk", {"scores": scores}, stream="old", time=now() - 5 * DAY)
        yield server


@pytest.fixture
def visit(browser, site):
    """Opens an address and gives the key. No page may fail, run injected code or leave the prefix."""
    page, faults, home = browser.new_page(), [], f"{site.url}/tools/p/"
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
    page.on(
        "request",
        lambda request: request.url.removeprefix("blob:").startswith(home) or faults.append(request),
    )
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.clock.install()

    def go(query=""):
        page.goto(home + query)
        page.get_by_label("API key", exact=True).fill(KEY)
        page.keyboard.press("Enter")
        return page

    yield go
    assert page.locator("main img").count() == 0
    page.close()
    assert faults == []


def painted(page, colour):
    return page.locator(".chart.large canvas").evaluate(PAINTED, colour)


def windows(page):
    return page.get_by_role("region", name="Windows", include_hidden=True).locator("tbody tr")


def test_the_overview_leads_to_a_chart_with_its_alarm(visit):
    page = visit()
    expect(page.locator(".card", has_text="old")).to_contain_text("No rows for 5 days")
    page.locator(".card", has_text="Drift").click()
    expect(windows(page)).to_have_count(20)
    assert painted(page, "--class-0") > 500
    assert painted(page, "--drift") > 100


def test_markup_in_names_is_shown_as_text(visit):
    page = visit("?model=risk")
    expect(page.locator(".tile").first).to_contain_text(MARKUP)
    page.get_by_role("heading", name=MARKUP).click()
    expect(page.get_by_label("Segment", exact=True)).to_have_value(MARKUP)
    page.get_by_role("link", name="Model card").click()
    expect(page.get_by_role("rowheader", name=MARKUP)).to_be_visible()
    expect(page.get_by_role("img", name="True against estimated shares")).to_be_visible()


def test_range_and_window_live_in_the_address(visit):
    page = visit("?model=risk&window=1d")
    page.get_by_label("Range", exact=True).select_option("7d")
    expect(windows(page)).to_have_count(8)
    assert "range=7d" in page.url
    page.reload()
    expect(windows(page)).to_have_count(8)
    page.go_back()
    expect(windows(page)).to_have_count(20)


def test_the_chart_is_read_and_zoomed_by_keyboard_and_mouse(visit):
    page = visit("?model=risk")
    chart, heading = page.get_by_role("group", name="Prevalence over time"), page.locator("[aria-live].row")
    expect(heading).to_contain_text("Drift")
    for _ in range(3):
        chart.press("ArrowLeft")
    expect(heading).to_contain_text("Steady")
    chart.press("Home")
    expect(heading).to_contain_text("Learning")
    chart.drag_to(chart, source_position={"x": 300, "y": 100}, target_position={"x": 700, "y": 100})
    expect(page.get_by_label("Range", exact=True)).to_have_value("custom")


def test_the_page_refreshes_itself_and_says_when_it_cannot(visit, site, name):
    site.client.train(name, samples.scores())
    page = visit(f"?model={name}")
    expect(page.locator("pre").first).to_contain_text(f"/tools/p/v1/models/{name}/estimate?stream=default")
    site.client.estimate(name, {"scores": [0.5] * 7}, stream="default")
    page.clock.fast_forward(11_000)
    expect(page.get_by_text("7 rows in 1 batch")).to_be_visible()
    page.context.set_offline(True)
    page.clock.fast_forward(11_000)
    expect(page.get_by_role("status")).to_have_text("Not updating")
    expect(page.get_by_text("7 rows in 1 batch")).to_be_visible()
    page.context.set_offline(False)
    page.get_by_text("Latest batches").click()
    page.get_by_role("button", name="Take back").click()
    expect(page.get_by_role("heading", name="No batches yet")).to_be_visible()


def test_dropped_files_train_a_model_and_get_an_estimate(visit):
    page = visit("?view=train")
    page.locator(".drop").evaluate(DROP, "text\nno labels here\n")
    page.get_by_role("button", name="Train").click()
    expect(page.locator("main").get_by_role("alert")).to_contain_text("label")
    page.locator(".drop").evaluate(DROP, samples.as_csv(samples.texts()))
    page.get_by_text("More options").click()
    page.get_by_label("Classifier").select_option("two-way-poisson")
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("heading", name="my-reviews")).to_be_visible(timeout=300_000)
    expect(page.get_by_role("region", name="Clusters")).to_contain_text("awful")
    page.get_by_role("link", name="Estimate").click()
    page.locator(".drop").evaluate(DROP, samples.as_csv(samples.unlabelled(samples.texts(500, 0.2, seed=1))))
    page.get_by_label("Record in stream").fill("shop")
    page.get_by_role("button", name="Estimate").click()
    share = page.get_by_role("row", name="yes").locator("b").inner_text()
    assert float(share.rstrip("%")) == pytest.approx(20, abs=3)
    page.get_by_role("link", name="See it over time").click()
    expect(page.get_by_text("500 rows in 1 batch")).to_be_visible()


@pytest.mark.parametrize("query", ["", "?model=risk", "?model=risk&view=card", "?model=idle", "?view=train"])
def test_every_view_fits_a_phone(visit, query):
    page = visit(query)
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.get_by_role("status")).to_have_text("Live")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_chart_follows_the_theme(visit):
    page = visit("?model=risk")
    expect(windows(page)).to_have_count(20)
    page.get_by_role("button", name="Switch between light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    assert painted(page, "--class-0") > 500
