"""The report, in a real browser with no network."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import bags

from irl_control.analysis.report.content import Notice, Section, Table
from irl_control.analysis.report.html_page import write_page
from irl_control.analysis.report.html_report import write_report
from irl_control.analysis.run import Run
from irl_control.analysis.summary import analyze_run

TIME = bags.create_times(20)
FIND_PLOT = "[...document.querySelectorAll('.plot')].find(p => p.layout?.title.text == '<b>{}</b>')"


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not os.environ.get("CI"):
        pytest.importorskip("playwright")
        if not path:
            pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_report(browser):
    """Opens a report, and fails the test if it logs an error or makes a network request."""
    pages, errors = [], []

    def load_page(path, draw_all=False, **options):
        pages.append(page := browser.new_page(offline=True, **options))
        page.set_default_timeout(180_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "data:")) or errors.append(request.url)
            ),
        )
        page.goto(path.as_uri())
        if draw_all:
            page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.wait_for_selector(".plot .main-svg")
        return page

    yield load_page
    for page in pages:
        page.close()
    assert not errors


@pytest.fixture(scope="module")
def small_page(tmp_path_factory):
    """A page without an analysis: a wide table, a time series, a spectrum and a spectrogram."""
    rate = np.random.default_rng(0).normal(size=len(TIME))
    panels = analyze_run(Run(Path(), "run", "uav", {"time": TIME, "rate_x": rate})).panels
    panels = [panel for panel in panels if panel.section != "Timing"]
    table = Table("", [f"heading {index}" for index in range(9)], [["1.23e-07"] * 9])
    sections = [Section("Tracking", tables=[table]), Section("Spectra", notices=[Notice("<i>")])]
    path = tmp_path_factory.mktemp("page") / "a.html"
    write_page(path, "title", ["text"], sections, panels)
    return path


def find_plot_area(page, index):
    area = page.locator(".nsewdrag").nth(index)
    area.evaluate("area => area.scrollIntoView({block: 'center'})")
    box = area.bounding_box()
    return lambda x, y: (box["x"] + x * box["width"], box["y"] + y * box["height"])


def drag_mouse(page, index, start, end):
    """Drag across a plot, between two points that are fractions of its width and height."""
    convert_point = find_plot_area(page, index)
    page.mouse.move(*convert_point(*start))
    page.mouse.down()
    page.mouse.move(*convert_point(*end), steps=3)
    page.mouse.up()


def drag_finger(page, index, start, end):
    convert_point, session = find_plot_area(page, index), page.context.new_cdp_session(page)
    for step, point in enumerate(np.linspace(start, end, 6).tolist()):
        touch = dict(zip("xy", convert_point(*point)))
        event = {"type": "touchMove" if step else "touchStart", "touchPoints": [touch]}
        session.send("Input.dispatchTouchEvent", event)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def get_axis_ranges(page):
    """Return the x and the y range of each plot, as one row of four."""
    script = "plots.map(({layout}) => [...layout.xaxis.range, ...layout.yaxis.range])"
    return np.array(page.evaluate(script))


def get_time_range(page, title):
    return page.evaluate(FIND_PLOT.format(title) + ".layout.xaxis.range")


def test_findings_come_first_and_all_time_axes_zoom_together(open_report, tmp_path, capsys):
    roll = 0.02 * np.sin(40 * TIME) * (TIME > 10) * (TIME < 14)
    bag = bags.write_mcap(tmp_path / "a.mcap", bags.create_flight(TIME, roll))
    bags.run_command(capsys, "analyze", bag, "--out", tmp_path / "a.html")
    page = open_report(tmp_path / "a.html")
    assert "Roll rate oscillates at 6.4 Hz" in page.locator("section").first.inner_text()

    page.get_by_role("button", name="Show").click()
    page.wait_for_function(
        "() => " + FIND_PLOT.format("Body rates") + "?.getBoundingClientRect().top < 100"
    )
    assert get_time_range(page, "Body rates") == pytest.approx([8, 16], abs=0.3)
    page.get_by_role("link", name="Actuators").click()
    page.wait_for_function("() => " + FIND_PLOT.format("Commands"))
    assert get_time_range(page, "Commands") == get_time_range(page, "Body rates")

    page.get_by_role("button", name="Whole run").click()
    plot_area = page.locator("#Actuators .nsewdrag").first.bounding_box()
    page.mouse.move(plot_area["x"] + 0.25 * plot_area["width"], plot_area["y"] + 30)
    page.mouse.down()
    page.mouse.move(plot_area["x"] + 0.5 * plot_area["width"], plot_area["y"] + 30, steps=3)
    page.mouse.up()
    page.wait_for_function("() => " + FIND_PLOT.format("Throttle") + ".layout.xaxis.range[0] > 0")
    assert get_time_range(page, "Throttle") == pytest.approx([5, 10], abs=0.1)


def test_every_plot_zooms_with_labels_and_whole_run_restores_it(open_report, small_page):
    page = open_report(small_page, draw_all=True)
    initial_ranges = get_axis_ranges(page)
    assert page.evaluate("plots[2].data[0].x.at(-1)") == pytest.approx(TIME[-1])
    drag_mouse(page, 1, (0.71, 0.5), (0.8, 0.5))  # the spectrum, between 10 and 20 Hz
    page.wait_for_function("() => plots[1].layout.xaxis.range[0] > 1")
    labels = page.locator(".plot").nth(1).locator(".xtick").all_text_contents()
    low, high = 10 ** get_axis_ranges(page)[1, :2]
    assert len(labels) >= 2 and all(low <= float(label) <= high for label in labels)
    drag_mouse(page, 2, (0.25, 0.2), (0.5, 0.8))  # the spectrogram
    page.get_by_role("link", name="Tracking").click()
    page.wait_for_function("() => plots[0].layout.xaxis.range[0] > 0")
    assert get_axis_ranges(page)[2] == pytest.approx([5, 10, 10, 40], abs=0.5)
    assert get_axis_ranges(page)[0, :2] == pytest.approx([5, 10], abs=0.1)
    page.get_by_role("button", name="Whole run").click()
    assert get_axis_ranges(page) == pytest.approx(initial_ranges)


def test_on_a_phone_a_swipe_scrolls_and_nothing_is_hidden(open_report, small_page):
    viewport = {"width": 360, "height": 500}
    page = open_report(small_page, True, viewport=viewport, is_mobile=True, has_touch=True)
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
    assert all(area.bounding_box()["width"] > 290 for area in page.locator(".nsewdrag").all())
    boxes = [cell.bounding_box() for cell in page.locator("td").all()]
    assert len(boxes) == 9 and all(box["x"] + box["width"] <= viewport["width"] for box in boxes)
    assert "heading 8" in page.locator("td").last.get_attribute("data-heading")

    initial_ranges = get_axis_ranges(page)
    page.get_by_role("button", name="Zoom").tap()
    drag_finger(page, 0, (0.25, 0.5), (0.5, 0.5))
    page.wait_for_function("() => plots[0].layout.xaxis.range[0] > 0")
    assert get_axis_ranges(page)[0, :2] == pytest.approx([5, 10], abs=0.2)
    for name in ("Zoom", "Whole run"):
        page.get_by_role("button", name=name).tap()
    find_plot_area(page, 0)
    initial_scroll = page.evaluate("scrollY")
    drag_finger(page, 0, (0.4, 0.9), (0.5, 0.1))
    page.wait_for_function(f"() => scrollY > {initial_scroll + 50}")
    assert get_axis_ranges(page) == pytest.approx(initial_ranges)


@pytest.mark.parametrize(
    ("arguments", "titles"),
    [
        (["analyze", "wip"], ["Tilt", "Learned control surface", "Command spectra"]),
        (["analyze", "uav", "wip"], ["Roll error", "Commands: aileron", "Ground track"]),
        (["replay", "wip", "--controller", "pid"], ["Left torque, replayed minus recorded"]),
    ],
)
def test_every_plot_is_drawn_with_the_changes_marked(
    open_report, tmp_path, capsys, arguments, titles
):
    events = {100: {"event": "parameters", "parameters": {"learning.rate": 0.5}}}
    arguments = [
        bags.write_mcap(
            tmp_path / f"{argument}.mcap", bags.simulate_run(argument, 1.5, events, {"rate": 200})
        )
        if argument in ("uav", "wip")
        else argument
        for argument in arguments
    ]
    bags.run_command(capsys, *arguments, "--out", tmp_path / "a.html")
    page = open_report(tmp_path / "a.html", draw_all=True)
    drawn_plots = page.locator(".plot", has=page.locator(".trace path, .hm image"))
    assert drawn_plots.count() == page.locator(".plot").count()
    drawn_titles = "\n".join(page.locator(".gtitle").all_text_contents())
    assert all(title in drawn_titles for title in titles)
    first_plot = page.locator(".plot.time-series").first
    assert first_plot.evaluate("plot => plot.layout.shapes.at(-1).x0") == pytest.approx(0.5)
    assert "learning.rate = 0.5" in first_plot.text_content()


def test_markup_from_a_bag_is_escaped(open_report, tmp_path, capsys):
    markup = "</script><a href='#x' id=x>a</a><!--{{7*7}}"
    event = {"event": "parameters", "parameters": {markup: 1}, "step": 0, "sequence": 0}
    messages = bags.rename_topics(
        bags.create_flight(TIME[:200]), lambda topic: topic.replace("imu/data", markup)
    )
    for stamp in bags.convert_to_stamps([0.5, 1.0]):
        messages += [
            (
                "/node/weights",
                stamp,
                bags.create_diagnostic_array(
                    stamp, {f"{markup}[0]": stamp, f"{markup}[{markup}]": 1}
                ),
            ),
            ("/diagnostics", stamp, bags.create_diagnostic_array(stamp, {}, 2, markup)),
        ]
    messages.append(("/node/events", stamp, bags.create_json_message(event)))
    bag = bags.write_mcap(tmp_path / "<a id=x>.mcap", messages)
    bags.run_command(capsys, "analyze", bag, "--out", tmp_path / "a.html")
    page = open_report(tmp_path / "a.html", draw_all=True)
    assert page.locator("#x, main a:not(.modebar-btn)").count() == 0
    assert page.locator("h1").text_content() == "<a id=x>"
    for selector in ("#Findings", "#Details", "#Learning table", "#Learning .gtitle"):
        assert markup in page.locator(selector).text_content()
    assert markup in page.locator("#Learning .legend").text_content()
    assert markup in page.locator("#Tracking .plot").first.text_content()


def test_a_one_hour_report_is_under_10_mb_and_keeps_a_spike_and_an_oscillation(
    open_report, tmp_path
):
    time, random = bags.create_times(3600, 250), np.random.default_rng(0)
    names = ["roll", "pitch", "yaw", "rate_x", "rate_y", "rate_z", "aileron", "elevator", "rudder"]
    names += ["setpoint_roll", "setpoint_pitch", "throttle", "airspeed", "value", "bellman_error"]
    noise = random.normal(0, 0.001, len(time))
    signals = {"time": time} | dict.fromkeys(names, noise)
    signals["roll"] = np.where(time == 1234.0, 0.5, noise)
    signals["rate_y"] = noise + np.sin(60 * time) * (time > 2000) * (time < 2005)
    analysis = analyze_run(Run(tmp_path, "hour", "uav", signals))
    write_report(tmp_path / "a.html", "hour", [analysis], analysis.panels * 3, [], [])
    assert (tmp_path / "a.html").stat().st_size < 10e6
    write_report(tmp_path / "a.html", "hour", [analysis], analysis.panels, [], [])
    page = open_report(tmp_path / "a.html")
    peak = page.evaluate(f"Math.max(...{FIND_PLOT.format('Roll')}.data[0].y)")
    assert peak == pytest.approx(np.degrees(0.5))
    rates = "panels.find(panel => panel.title == 'Body rates').lines[1].x"
    assert page.evaluate(f"{rates}.filter(x => x > 2001 && x < 2002).length") > 240
