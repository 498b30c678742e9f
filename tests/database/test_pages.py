"""The stimulus page and the study sheet, in a browser."""

import pytest

from facesim.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("database")
    lights = "lights=list", "lights.directions=[[0,0],[45,15],[75,0]]"
    assert not main(["render", *lights, f"out={folder}"])
    return folder


def shown(page):
    """The selector's face, and the faces whose files are in the grid."""
    sources = page.locator("main img").evaluate_all("images => images.map(image => image.src)")
    return page.input_value("#which"), {source.split("/")[-2] for source in sources}


def test_back_and_reload_keep_the_selector_and_the_pictures_together(database, browser):
    page = browser.new_page()
    page.goto((database / "index.html").as_uri())
    page.select_option("#which", "f003")
    page.locator("main a").nth(1).click()
    assert page.inner_text("#title") == "f003, az+045_el+015"
    assert page.inner_text("#path") == "images/f003/az+045_el+015.png"
    assert page.locator("#large").bounding_box()["width"] > 400
    page.keyboard.press("ArrowRight")
    page.reload()
    assert page.inner_text("#title") == "f003, az+075_el+000"
    page.click("#path")
    page.go_back()
    page.go_back()
    page.locator("#viewer").wait_for(state="hidden")
    assert shown(page) == ("f003", {"f003"})
    page.go_back()
    page.wait_for_function("which.value === 'f000'")
    assert shown(page) == ("f000", {"f000"})


@pytest.mark.parametrize("width", [320, 640, 1280])
def test_the_study_sheet_shows_every_face_whole_and_large(database, browser, width, tmp_path):
    assert not main(["trials", str(database), "--participants", "1", f"out={tmp_path}"])
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.goto((tmp_path / "p001" / "study_sheet.html").as_uri())
    boxes = [image.bounding_box() for image in page.locator("img").all()]
    assert len(boxes) == 10
    assert all(box["x"] >= 0 and box["x"] + box["width"] <= width for box in boxes)
    assert min(box["width"] for box in boxes) > 150
    assert page.pdf(prefer_css_page_size=True).count(b"/Type /Page\n") == 1
