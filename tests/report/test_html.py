"""The HTML report, in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from support.tiny import tiny

import poolcheck
from poolcheck.report.page import traces_page, write_page

BOTH = "@at_end\ndef both(self):\n    return self.x == 2"
RACE = tiny(
    "self.x += 1\nwith self.lock:\n    self.y = 7", "self.x += 1\nwait_until(self.y)", members=BOTH
)
PHONE = {"width": 375, "height": 667}
MARKUP = "</script><!--<script><img src=missing.png onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not found:
        give_up = pytest.fail if os.environ.get("POOLCHECK_TEST_BROWSER") else pytest.skip
        give_up("the HTML report is not tested in a browser: chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=["--disable-quic"])


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def visit(browser, report):
    """Opens the report, and fails the test on any other request, error or breach of policy."""
    page = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True)
    requests, complaints = set(), []
    page.on("request", lambda it: requests.add(it.url.partition("#")[0]))
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda it: complaints.append(it))

    def open_report():
        page.goto(report.as_uri())
        return page

    yield open_report
    page.close()
    assert (requests, complaints) == ({report.as_uri()}, [])


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def position(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return page.text_content("output")


def fits(page, selector):
    """Whether there are such elements, and all are within the window's width and shown whole."""
    return page.evaluate(
        """(selector) => {
            const found = [...document.querySelectorAll(selector)];
            const isWhole = (it) => it.scrollWidth <= it.clientWidth + 1;
            const isWithin = (it) => it.getBoundingClientRect().right <= innerWidth;
            return found.length > 0 && found.every((it) => isWhole(it) && isWithin(it));
        }""",
        selector,
    )


def steps_spanned(page, shape):
    """The first and last rows of the failing run that a drawn shape is level with."""
    box = page.locator(f".failing {shape}").bounding_box()
    rows = [it.bounding_box() for it in page.locator(".failing .step").all()]
    middles = [row["y"] + min(row["height"], 21) / 2 for row in rows]
    level = [n for n, y in enumerate(middles, 1) if box["y"] <= y <= box["y"] + box["height"]]
    return level[0], level[-1]


def test_stepping_moves_the_source_and_the_state(model_file, cli, report, visit):
    assert cli("check", model_file(RACE), "--html", report)[0] == 1
    page = visit()
    assert "both is violated" in page.text_content("h1")
    assert texts(page, ".cause p")[1].startswith("t0 read x = 0 at step 1; t1 made it 1 at step 3")
    assert position(page) == position(page, "ArrowRight") == "Step 8 of 8"
    assert position(page, "ArrowLeft", "ArrowUp") == "Step 6 of 8"
    assert texts(page, "[aria-current] .text") == ["sets y: 0 -> 7"]
    assert texts(page, ".line.current code") == ["self.y = 7"]
    assert texts(page, ".state tr") == ["x1", "y0 \u2192 7", "lockheld by t0"]
    assert texts(page, ".changed th") == ["y"]
    assert position(page, "Home", "ArrowLeft") == "Step 0 of 8"
    assert texts(page, ".state td") == ["0", "0", "free"]
    assert texts(page, ".changed") == []
    assert position(page, "]", "]", "]") == "Step 4 of 8"
    page.click(".cause >> text=step 3")
    assert texts(page, ".changed td") == ["0 \u2192 1"]


def test_arrows_locks_and_the_passing_run(model_file, cli, report, visit):
    cli("check", model_file(RACE), "--html", report)
    page = visit()
    assert steps_spanned(page, ".arrow") == (1, 3)
    assert steps_spanned(page, ".section") == (5, 7)
    assert page.locator(".arrow.current").count() == 0
    assert position(page, "Home", "j", "a") == "Step 3 of 8"
    assert page.locator(".arrow.current").count() == 1
    assert texts(page, ".difference") == [
        "The runs part at step 2: t1 reads x = 0",
        "Instead, at step 2: t0 sets x: 0 -> 1",
    ]
    assert position(page, "d", "o") == "Passing step 2 of 8"
    assert position(page, "End") == "Passing step 8 of 8"
    assert texts(page, ".state td") == ["2", "7", "free"]
    assert position(page, "p") == "Step 8 of 8"
    assert not page.is_visible(".passing")


def test_markup_in_a_model_stays_text(model_file, cli, report, visit):
    source = RACE.replace("name='t0'", f"name={MARKUP!r}")
    source = source.replace("self.y = 7", f"self.y = 7  # {MARKUP}")
    source = source.replace("def both(self):", f"def both(self):\n        {MARKUP!r}")
    cli("check", model_file(source, "<b>.py"), "--html", report)
    page = visit()
    position(page, "k", "k")
    for place in (".meaning", ".cause", ".step", ".line.current", ".state"):
        assert MARKUP in page.text_content(place), place
    assert page.get_attribute(".lane-name", "title") == MARKUP
    assert "<b>.py" in page.text_content(".source h2")
    assert page.locator("img, body script").count() == 0
    page.click("text=All verdicts")
    assert MARKUP in page.text_content(".list")
    assert page.locator("img").count() == 0


def test_a_long_trace_of_many_threads_fits_and_needs_no_source_file(model_file, report, visit):
    turn = "wait_until(self.y == {})\nfor _ in range(5):\n    self.x += 1\nself.y += 1"
    path = model_file(tiny(*map(turn.format, range(9)), members=BOTH))
    trace = poolcheck.check(path).properties["both"].trace
    changed = model_file("# Something else.", "changed.py")
    for step in trace.steps:
        step.file = changed
    write_page(traces_page("A run", [trace]), report)
    page = visit()
    assert len(texts(page, ".lane-name")) == 9
    assert "No passing run was found" in page.text_content(".difference")
    assert page.evaluate("document.documentElement.scrollWidth") == 1280
    pane = page.locator(".failing .scroll").bounding_box()
    for keys, step in (([], 117), (["Home", "j"], 1), (["]"] * 5, 66)):
        assert position(page, *keys) == f"Step {step} of 117"
        row = page.locator("[aria-current]").bounding_box()
        assert pane["y"] <= row["y"] <= pane["y"] + pane["height"] - row["height"]
    assert texts(page, ".line.current code") == ["wait_until(self.y == 5)"]
    assert "gone or changed" in page.text_content(".source h2")


def test_a_replayed_loop_is_marked(tmp_path, model_file, cli, report, visit):
    source = tiny(
        "self.y = 1\nwhile maybe():\n    self.y = 2\n    self.y = 1\nself.x = 1",
        members="@eventually\ndef done(self):\n    return self.x == 1",
    )
    cli("check", model_file(source), "--property=done", "--save-trace", tmp_path / "t.json")
    [trace] = poolcheck.replay(tmp_path / "t.json")
    assert cli("replay", tmp_path / "t.json", "--html", report)[0] == 1
    page = visit()
    first, last = steps_spanned(page, ".loop")
    assert (first, last) == (trace.loop_from, len(trace.steps))
    assert f"Steps {first} to {last} repeat for ever" in page.text_content(".looping")
    assert "x = 1" in page.text_content(".passing .values")


def test_the_matrix_links_to_expected_and_new_violations(model_file, cli, report, visit):
    known = model_file(RACE + "    expected = [expect('both')]\n", "known.py")
    assert cli("regress", known, model_file(RACE, "new.py"), "--jobs=1", "--html", report)[0] == 1
    page = visit()
    assert page.text_content(".scenario").endswith("new.py:Tiny")
    assert "This verdict has changed" in page.text_content(".remarks")
    page.click("text=All verdicts")
    page.wait_for_selector(".matrix")
    assert texts(page, ".matrix a") == ["!", "x"]
    page.set_viewport_size(PHONE)
    assert fits(page, ".matrix a")
    page.click("[aria-label='both: violated as expected']")
    assert page.text_content(".scenario").endswith("known.py:Tiny")
    assert position(page, "d", "o") == "Passing step 2 of 8"


def test_a_result_with_no_trace_says_what_was_covered(model_file, cli, report, visit):
    path = model_file(tiny("self.x = 1", "self.x += 1", members=BOTH.replace("== 2", "> 0")))
    assert cli("check", path, "--html", report)[0] == 0
    page = visit()
    assert page.text_content("h1") == f"Holds: {path}"
    assert "Every interleaving" in page.text_content(".note")
    assert cli("check", path, "--random=3", "--html", report)[0] == 3
    page.reload()
    assert page.text_content("h1") == f"Inconclusive: {path}"
    assert "Stopped short" in page.text_content(".note")
    assert "holds" not in page.text_content(".list")


def test_a_claim_opens_on_its_witness(cli, report, visit):
    assert cli("claims", "--show=at-core", "--html", report)[0] == 0
    page = visit()
    assert "at-core-queues is violated" in page.text_content("h1")
    page.click("text=All verdicts")
    assert "true only if" in page.text_content(".list")
    page.set_viewport_size(PHONE)
    assert fits(page, ".list a")


def test_a_report_does_not_replace_the_trace_that_it_is_of(cli, report):
    report.write_text("a trace")
    assert cli("replay", "--html", report, report)[0] == 2
    assert report.read_text() == "a trace"


def test_dots_meet_their_rows_at_any_width(model_file, cli, report, visit):
    source = tiny(
        *(
            "while not self.x:\n"
            f"    self.a_rather_long_name_for_a_field = {number}\n"
            "    self.y = self.a_rather_long_name_for_a_field"
            for number in (1, 2)
        ),
        members="a_rather_long_name_for_a_field = 0",
    )
    assert cli("check", model_file(source), "--html", report)[0] == 1
    page = visit()
    page.set_default_timeout(3000)
    for width in (*range(1280, 1100, -12), 900, 640, 375):
        page.set_viewport_size({"width": width, "height": 720})
        page.wait_for_function(
            """() => {
                const boxes = (which) =>
                    [...document.querySelectorAll(which)].map((it) => it.getBoundingClientRect());
                const numbers = boxes(".failing .step .number");
                const isLevel = (dot, n) =>
                    numbers[n].top < dot.top && dot.bottom < numbers[n].bottom;
                return boxes(".failing .dot").every(isLevel)
                    && boxes(".failing .loop")[0].bottom > numbers.at(-1).top;
            }"""
        )


def test_on_a_phone_the_source_and_state_follow_the_buttons(model_file, cli, report, visit):
    name = "a_field_with_a_very_long_name_indeed"
    source = RACE.replace("self.y", f"self.{name}") + f"    {name} = 0\n"
    cli("check", model_file(source), "--html", report)
    page = visit()
    page.set_viewport_size(PHONE)
    buttons, state = (page.locator(it).bounding_box() for it in (".toolbar", ".state"))
    assert 0 < state["y"] + state["height"] - buttons["y"] < PHONE["height"]
    assert page.locator(".state th", has_text=name).bounding_box()["height"] < 30
    assert fits(page, ".difference") and fits(page, ".panel")


def test_reload_and_back_keep_the_step(model_file, cli, report, visit):
    cli("check", model_file(RACE), "--html", report)
    page = visit()
    assert position(page, "d", "o", "j") == "Passing step 3 of 8"
    page.reload()
    assert position(page) == "Passing step 3 of 8"
    page.click("text=All verdicts")
    page.wait_for_selector(".list")
    page.go_back()
    assert position(page) == "Passing step 3 of 8"
    assert "a read that went stale" in page.text_content(".key")


SCRIPT = """
from concurrent.futures import ThreadPoolExecutor
import threading
count, barrier = 0, threading.Barrier(2)
def add():
    global count
    barrier.wait()
    count += 1
with ThreadPoolExecutor(2, thread_name_prefix="ThreadPoolExecutor-of-mine") as pool:
    futures = [pool.submit(add), pool.submit(add)]
assert count == 2
"""


def test_a_scripts_page_is_in_the_scripts_own_terms(tmp_path, cli, report, visit):
    (tmp_path / "mine.py").write_text(SCRIPT)
    _, output, _ = cli("run", tmp_path / "mine.py", "--html", report, "--jobs", 1)
    page = visit()
    names = texts(page, ".failing .lane-name")
    assert len(set(names)) == 3 and fits(page, ".lane-name") and fits(page, ".difference")
    for said in (" ".join(output.split()), page.text_content(".failing h2")):
        assert "no schedule has fewer preemptions" in said
    assert "count" in page.text_content(".passing .difference")
    position(page, "Home", "j")
    assert texts(page, ".line.current code") == ["futures = [pool.submit(add), pool.submit(add)]"]
    assert "thread.py" in page.text_content(".inside")
    position(page, "o", "End")
    for _ in range(8):
        assert "gone or changed" not in page.text_content(".source h2")
        position(page, "k")


def test_outcomes_and_code_that_never_ran_are_listed(model_file, cli, report, visit):
    path = model_file(tiny("if self.y:\n    self.x = 41\nself.x = 1"), "mine.py")
    assert cli("check", path, "--outcomes", "--html", report)[0] == 0
    outcomes, unused = texts(visit(), "pre")
    assert outcomes == "(1, 0)" and "mine.py" in unused and "self.x = 41" in unused
