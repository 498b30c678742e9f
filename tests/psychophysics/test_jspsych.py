"""A scripted observer takes built experiments in Chromium. FACESIM_SCREENS keeps screenshots."""

import json
import os
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest
from psychophysics.built import MODEL, QUICK, Built, render

from facesim.psychophysics import compare

pytestmark = pytest.mark.slow
DONE = "JSON.parse(Object.values(localStorage)[0]).answers.length"
MARKUP = "</script><img src=x onerror=\"document.title='ran'\">"


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("npm")):
        pytest.skip("chromium and npm are not both on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return render(
        tmp_path_factory.mktemp("stimuli") / "db", 128 if os.environ.get("FACESIM_SCREENS") else 32
    )


class Participant:
    """At the keyboard of one browser, whose requests and errors are noted."""

    def __init__(self, browser, built, name="screen"):
        self.built, self.name, self.requests, self.errors = built, name, [], []
        self.context = browser.new_context(viewport={"width": 1000, "height": 700})
        self.page = self.context.new_page()
        self.page.set_default_timeout(60_000)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        text = (built.folder / "jspsych/lists/p001.js").read_text()
        self.rows = json.loads(text[text.index("[") : -2])
        self.keys = built.presses(self.rows)
        self.url = (built.folder / "jspsych/index.html").as_uri()

    def look(self, what):
        folder = os.environ.get("FACESIM_SCREENS")
        if folder and not (file := Path(folder, f"{self.name}_{what}.png")).exists():
            self.page.screenshot(path=file)

    def read(self, what, words, key=" "):
        self.page.get_by_text(words).wait_for()
        self.look(what)
        self.page.keyboard.press(key)

    def set_up(self):
        self.page.locator("#jspsych-fullscreen-btn").wait_for()
        self.look("fullscreen")
        self.page.click("#jspsych-fullscreen-btn")
        if not self.page.evaluate("settings.screen_cm"):
            self.page.locator("#end_resize_phase").wait_for()
            self.look("card")
            self.page.click("#end_resize_phase")

    def answer(self, start=0, stop=None):
        texts = self.page.evaluate("settings.texts")
        for row, key in list(zip(self.rows, self.keys, strict=True))[start:stop]:
            for column in ("opening", "sheet_text", "message"):
                if row[column]:
                    self.read(f"{column}{row[column]}", texts[row[column]].partition("\n")[0])
            if key:
                image = self.page.locator(f"#stimulus[src='{row['picture']}']")
                image.wait_for(state="attached")
                self.page.keyboard.press(key)
            self.page.wait_for_function(f"{DONE} >= {row['trial_number']}")

    def finish(self, folder, start=0):
        with self.page.expect_download(timeout=600_000) as download:
            self.answer(start)
        download.value.save_as(file := folder / download.value.suggested_filename)
        self.page.get_by_text("That is the end").wait_for()
        self.look("end")
        assert not self.errors
        return file


def test_an_observer_who_follows_a_model_is_matched_by_it(browser, database, tmp_path):
    design = (
        *QUICK,
        "design.study_s=0.05",
        "design.mask_s=0.05",
        "design.trials=160",
        "design.response_s=60",
    )
    built = Built.of(database, "match", "jspsych", tmp_path / "lists", *design)
    person = Participant(browser, built, "match")
    person.page.goto(person.url)
    person.page.get_by_label("Participant").fill("p001")
    person.look("name")
    person.page.keyboard.press("Enter")
    person.set_up()
    person.answer(stop=30)
    assert not person.page.get_by_label("Participant").is_visible()

    person.page.goto(f"{person.url}?participant=P001")
    with person.page.expect_download() as download:
        person.read("resume", "p001 has already done 30 of 162 trials", "s")
    download.value.save_as(early := tmp_path / "early.csv")
    person.page.keyboard.press(" ")
    person.set_up()
    saved = person.finish(tmp_path, 30)

    table = pd.read_csv(saved)
    assert table.trial_number.tolist() == list(range(1, 163))
    assert table.response.tolist() == person.keys
    result = compare(built.cube, early, saved)
    assert result.participants[["trials", "missed"]].values.tolist() == [[160, 0]]
    assert result.best_model == MODEL
    assert result.consistency.kappa[0] == pytest.approx(1)
    assert all(url.startswith(("file:", "data:", "blob:")) for url in person.requests)

    person.page.reload()
    person.page.get_by_text("has already done 162 of 162").wait_for()


@pytest.mark.parametrize("task", ["identify", "same_different", "old_new"])
def test_every_task_plays_to_the_end(browser, database, tmp_path, task):
    design = *QUICK, "design.screen_cm=40", "design.response_s=60"
    built = Built.of(database, task, "jspsych", tmp_path / "lists", *design)
    person = Participant(browser, built, task)
    person.page.route("**/settings.js", partial(with_short_feedback, built))
    person.page.goto(f"{person.url}?participant=1&simulated=scripted")
    person.set_up()
    result = compare(built.cube, person.finish(tmp_path))
    found = result.consistency.set_index("observer").percent_correct
    assert found["simulated observers"] == pytest.approx(found[MODEL])
    assert result.participants.missed.tolist() == [0]


def with_short_feedback(built, route):
    text = (built.folder / "jspsych/settings.js").read_text()
    route.fulfill(body=f"{text} settings.feedback_s = 0.02;", content_type="text/javascript")


def test_size_is_in_degrees_and_markup_stays_text(browser, database, tmp_path):
    copy = shutil.copytree(database, tmp_path / "a <b>&' #db")
    name = "=<i>f001"
    for file, mark in ((copy / "manifest.csv", ","), (copy / "database.json", '"')):
        file.write_text(file.read_text().replace(f"{mark}f001{mark}", f"{mark}{name}{mark}"))
    words = "design.instructions='" + MARKUP.replace("'", "\\'") + "'"
    design = *QUICK, words, "design.layout=side_by_side", "design.trials=16", "design.practice=0"
    size = "design.size_deg=10", "design.distance_cm=60", "design.screen_cm=50"
    built = Built.of(copy, "match", "jspsych", tmp_path / "x <y>", *design, *size)
    person = Participant(browser, built, "side_by_side")
    person.page.goto(person.url + "?list=1&participant=%3D<b>A</b>")
    person.set_up()
    person.read("opening", MARKUP)
    person.read("message", "Now the test begins")
    left, right = (person.page.locator("img").nth(k).bounding_box() for k in (0, 1))
    person.look("pair")
    assert right["width"] == pytest.approx(2 * 60 * 0.087489 * 1000 / 50, abs=0.5)
    assert left["x"] + left["width"] < 500 < right["x"]
    person.page.keyboard.press(person.keys[0])
    person.page.wait_for_function(DONE)
    saved = person.finish(tmp_path, 1)
    assert person.page.title() == "Faces"
    assert f'"\'{name}"' in saved.read_text()
    result = compare(built.cube, saved, by="face")
    assert result.participants.participant.tolist() == ["=<b>A</b>"]
    assert name in set(result.curves.level)


# Stand-ins of our own for the scripts that the two servers supply.
JATOS = """window.sent = []; window.jatos = {workerId: 7, studyResultId: 3, urlQueryParameters: {},
  onLoad: (go) => setTimeout(go), submitResultData: async (text) => sent.push(text),
  endStudy() { window.ended = true; }};"""
PAVLOVIA = """window.sent = []; var jsPsychPavlovia = class {
  static info = {name: "pavlovia",
    parameters: {command: {type: jsPsychModule.ParameterType.STRING}}};
  constructor(jsPsych) { this.jsPsych = jsPsych; }
  async trial(element, {command}) {
    await 0;
    if (command === "finish") { sent.push(this.jsPsych.data.get().csv()); window.ended = true; }
    this.jsPsych.finishTrial();
  }};"""


@pytest.mark.parametrize(
    ("file", "code", "query", "suffix"),
    [
        ("jatos.js", JATOS, "", "txt"),
        ("lib/jspsych-7-pavlovia-2022.1.1.js", PAVLOVIA, "?host=pavlovia&participant=p001", "csv"),
    ],
    ids=["jatos", "pavlovia"],
)
def test_a_server_gets_the_data(browser, database, tmp_path, file, code, query, suffix):
    design = (
        *QUICK,
        "design.layout=side_by_side",
        "design.trials=12",
        "design.block=4",
        "design.practice=0",
    )
    built = Built.of(database, "match", "jspsych", tmp_path / "lists", *design)
    (site := built.folder / "jspsych" / file).parent.mkdir(exist_ok=True)
    site.write_text(code)
    handler = partial(SimpleHTTPRequestHandler, directory=built.folder / "jspsych")
    person = Participant(browser, built)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        person.page.goto((root := f"http://127.0.0.1:{server.server_port}/") + query)
        person.set_up()
        person.answer()
        person.page.wait_for_function("window.ended")
        server.shutdown()
    sent = person.page.evaluate("sent")
    if suffix == "txt":
        assert [len(json.loads(text)) for text in sent] == [0, 4, 8, 12]
    (saved := tmp_path / f"results.{suffix}").write_text("\n".join(sent))
    assert compare(built.cube, saved).participants[["trials", "missed"]].values.tolist() == [
        [12, 0]
    ]
    assert all(url.startswith((root, "data:")) for url in person.requests)
    assert not person.errors
