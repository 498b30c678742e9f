import json
import os
import re
import shutil
import subprocess
import sys
from base64 import b64encode
from html import unescape
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from made_up_cubes import made_up
from PIL import Image

import facesim
from facesim import studies
from facesim.analysis import style
from facesim.analysis.tables import Table
from facesim.cli import main
from facesim.cube.record import EXAMPLES
from facesim.report import page
from facesim.report.pictures import PictureSet

SMALL = ("camera.size=24", "camera.samples=1", "faces.count=4", "jobs=1")
NAMES = ("<b>", "</script><script>document.title='ran'</script>", "$a^$ & {{7*7}}")
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    swept = "split=frontal,single_extreme", "normalizer=none,log", "seed=0,1"
    fixed = *SMALL, "models=[correlation,subspace]", "hydra/launcher=basic"
    assert not main(["run", "-m", *fixed, *swept, f"out={folder}"])
    return folder


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    """A run on pictures with no angles, of people with awkward names."""
    folder, random = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    rows = ["file,face"]
    for number in range(12):
        Image.fromarray(random.integers(256, size=(24, 24), dtype="u1")).save(
            folder / f"{number}.png"
        )
        rows.append(f"{number}.png,{NAMES[number % 3]}")
    (folder / "faces.csv").write_text("\n".join(rows))
    source = "faces=photos", f"faces.path={folder}", "split=random", "camera.size=24"
    facesim.run(*source, "models=[correlation]", f"out={folder / 'run'}")
    return folder / "run"


def browsed(file, tmp_path, script):
    """What a script returns in the page, once the page's own has run."""
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    probe = f"""<script type="module">
        const all = (selector) => [...document.querySelectorAll(selector)];
        while (!all(".ready").length) await new Promise((go) => setTimeout(go, 50));
        const answer = (() => {{ {script} }})();
        document.body.textContent = "ANSWER" + JSON.stringify(answer);</script>"""
    copy = tmp_path / "page.html"
    copy.write_text(file.read_text("utf-8").replace("</body>", f"{probe}</body>"), "utf-8")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --virtual-time-budget=600000 --dump-dom"
    )
    root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags.split(), *root, f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run(
        [*command, copy.as_uri()], capture_output=True, timeout=300
    ).stdout.decode()
    return json.loads(unescape(re.search("<body[^>]*>ANSWER(.*?)\\s*</body>", dom, re.S)[1]))


def test_selectors_show_the_chosen_job_and_model(sweep, tmp_path):
    shown = browsed(sweep / "report.html", tmp_path, """
        const choice = {split: "single_extreme", normalizer: "log", seed: 1, model: "correlation"};
        const form = document.querySelector("nav form");
        for (const name in choice) form.elements[name].value = choice[name];
        form.dispatchEvent(new Event("change"));
        return {
            totals: all("#results .shown .total").map((cell) => cell.textContent),
            stimuli: all("#stimuli img").map((image) => image.src),
            gallery: all("#normalizers th.name").map((cell) => cell.textContent),
            rings: all("#sphere .shown [data-model=correlation] use[style*='#ffffff']").length,
            faded: [...new Set(all(".other").map((element) => element.dataset.model))],
            blank: all("img:not([src])").length,
        };""")  # fmt: skip
    cube = facesim.open(sweep).sel(split="single_extreme", normalizer="log", model="correlation")
    assert shown["totals"] == [f"{100 * cube.correct.where(~cube.trained).mean().item():.1f}"]
    album = PictureSet.load(next(sweep.glob("jobs/*single_extreme*log*seed=1")))
    first = album.files[album.index["stimuli"]["f000"][0]]
    assert shown["stimuli"][0].endswith(b64encode(first).decode())
    assert shown["gallery"] == ["none", "log"]
    assert (shown["rings"], shown["faded"], shown["blank"]) == (1, ["subspace"], 0)


def test_names_stay_text(photographs, tmp_path):
    shown = browsed(photographs / "report.html", tmp_path, """
        const texts = (selector) => all(selector).map((element) => element.textContent);
        const names = [texts("#stimuli th.name"), texts("#confusions text")];
        return [...names, document.title, all("b").length];
    """)  # fmt: skip
    assert set(shown[0]) == set(NAMES) <= set(shown[1])
    assert shown[2:] == ["run · facesim", 0]


def test_the_page_is_one_offline_file_and_every_figure_is_sound_svg(sweep):
    html = (sweep / "report.html").read_text("utf-8")
    assert not re.search(r'(src|href)="(?!data:|#)|@import|url\((?!#)', html)
    assert "subspace was not trained with normalizer=log" in html
    files = list(sweep.glob("figures/**/*.svg"))
    assert sum(file.name == "confusion.svg" for file in files) == 1
    assert sum(file.name == "curves.svg" for file in files) == 4
    for file in files:
        assert not re.search(r'[ M"]-?(nan|inf)\b', file.read_text("utf-8"))
        assert ElementTree.parse(file).find(f".//{SVG}text") is not None


def test_a_drawn_curve_passes_through_its_numbers(tmp_path):
    cube = made_up().assign_coords(yaw=0, pitch=0, roll=0)
    page.write_report(cube, tmp_path)
    svg = ElementTree.parse(tmp_path / "figures" / "curves.svg")
    rules = svg.findall(f".//{SVG}g[@id='LineCollection_1']/{SVG}path")
    ticks = {"0": float(rules[0].get("d").split()[2]), "100": float(rules[-1].get("d").split()[2])}
    line = svg.findall(f".//{SVG}g[@id='model-{b'poor'.hex()}']/{SVG}path")[-1]
    heights = np.array(line.get("d").split()[2::3], float)
    expected = cube.correct.sel(model="poor").mean("face")[1:]
    np.testing.assert_allclose(
        (heights - ticks["0"]) / (ticks["100"] - ticks["0"]), expected, atol=2e-3
    )


def test_the_command_writes_the_same_page_without_rendering(photographs):
    before = (photographs / "report.html").read_bytes()
    (photographs / "report.html").unlink()
    script = (
        "import sys; from facesim.cli import main; main(['report', sys.argv[1]]); "
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, photographs], check=True)
    assert (photographs / "report.html").read_bytes() == before


def test_figures_can_be_pdf(photographs, tmp_path):
    folder = shutil.copytree(photographs, tmp_path / "copy")
    assert not main(["report", str(folder), "--pdf"])
    files = [svg.with_suffix(".pdf") for svg in folder.glob("figures/*.svg")]
    assert [file.read_bytes()[:4] for file in files] == [b"%PDF"] * 6


def test_damaged_exhibits_are_named_and_missing_ones_are_done_without(
    photographs, tmp_path, capsys
):
    shutil.copy(photographs / "cube.nc", tmp_path)
    (tmp_path / EXAMPLES).write_bytes((photographs / EXAMPLES).read_bytes()[:500])
    assert main(["report", str(tmp_path)]) == 2
    assert EXAMPLES in capsys.readouterr().err
    (tmp_path / EXAMPLES).unlink()
    assert not main(["report", str(tmp_path)])
    assert 'id="stimuli"' not in (tmp_path / "report.html").read_text("utf-8")


def test_an_unfinished_sweep_says_what_is_missing(sweep, tmp_path):
    folder = shutil.copytree(sweep, tmp_path / "copy")
    (folder / "cube.nc").unlink()
    first, *_, last = sorted(folder.glob("jobs/*"))
    shutil.rmtree(first)
    (last / "cube.nc").unlink()
    (last / "error.txt").write_text("The disk is full.")
    assert not main(["report", str(folder)])
    html = (folder / "report.html").read_text("utf-8")
    assert "1 job did not finish with split=frontal normalizer=none seed=0." in html
    assert "failed with split=single_extreme normalizer=log seed=1: The disk is full." in html
    assert '<option value="1" selected>' in html


def test_a_study_adds_its_table_and_figures(tmp_path, monkeypatch):
    study = SimpleNamespace(
        tables=lambda cube: [Table("a < b", pd.DataFrame({("g", "x"): ["1"], ("g", "y"): ["2"]}))],
        figures=lambda cube: {"own": style.subplots()[0]},
    )
    monkeypatch.setattr(studies, "study_of", lambda cube: study)
    cube = made_up().assign_coords(yaw=0, pitch=0, roll=0)
    page.write_report(cube, tmp_path)
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "<caption>a &lt; b</caption>" in html and 'colspan="2"><span>g<' in html
    assert (tmp_path / "figures" / "own.svg").exists()


def test_a_large_sweep_draws_its_first_job_and_the_rest_if_asked(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_MOST_DRAWN", 1)
    monkeypatch.setattr(page, "_save", lambda figure, file: file.touch() or b"<svg/>")
    shutil.copy(sweep / "cube.nc", tmp_path)
    for flags, drawn in ([], 1), (["--each-job"], 4):
        assert not main(["report", str(tmp_path), *flags])
        assert len(list(tmp_path.glob("figures/*/curves.svg"))) == drawn
        assert ("--each-job" in (tmp_path / "report.html").read_text("utf-8")) == (drawn == 1)


@pytest.mark.parametrize(
    ("part", "message"), [({"model": 0}, "dimension model"), ({"seed": [0]}, "seed=1")]
)
def test_a_slice_of_a_cube_has_no_report(sweep, tmp_path, capsys, part, message):
    facesim.open(sweep).isel(part).to_netcdf(tmp_path / "cube.nc")
    assert main(["report", str(tmp_path)]) == 2
    assert f"has no {message}" in capsys.readouterr().err


def test_the_page_opens_with_what_the_cube_shows(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_save", lambda figure, file: b"<svg/>")
    cube = made_up().assign_coords(yaw=0, pitch=0, roll=0)
    page.write_report(cube, tmp_path)
    good, poor = 100 * cube.correct.where(~cube.trained).mean(["face", "light"]).values
    opening = rf"ranged from {poor:.1f} \(.*\) for poor to {good:.1f} \(.*\) for good\."
    assert re.search(opening, (tmp_path / "report.html").read_text("utf-8"))
