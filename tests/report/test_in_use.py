"""The report in a browser: Back, small screens and paper."""

import subprocess

import pytest

from facesim.cli import main

pytestmark = pytest.mark.slow

MODELS = "correlation", "eigenfaces", "eigenfaces_drop3", "fisherfaces", "gabor_jets", "subspace"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    swept = "split=frontal,single_frontal", "camera.noise=0,0.01", "camera.bits=8,9,10,11"
    fixed = "camera.size=24", "faces.count=4", f"models=[{','.join(MODELS)},cone]"
    assert not main(["run", "-m", *swept, *fixed, "hydra/launcher=basic", f"out={folder}"])
    return (folder / "report.html").as_uri()


def opened(browser, address, width=1200):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto(address)
    page.wait_for_selector(".ready")
    return page


def test_back_and_reload_change_the_view_with_the_address(report, browser):
    page = opened(browser, report)
    first = page.locator("#results .total:visible").all_inner_texts()
    page.select_option("[name=split]", "single_frontal")
    second = page.locator("#results .total:visible").all_inner_texts()
    assert first != second
    page.reload()
    page.wait_for_selector(".ready")
    assert page.locator("#results .total:visible").all_inner_texts() == second
    page.go_back()
    page.wait_for_function("document.querySelector('[name=split]').value === 'frontal'")
    assert page.locator("#results .total:visible").all_inner_texts() == first


def test_an_untrained_model_gives_its_reason_and_no_empty_sections(report, browser):
    page = opened(browser, f"{report}?model=cone&split=single_frontal")
    assert "needs 3 training images" in page.inner_text(".reason:visible")
    assert page.is_hidden("#results")
    assert page.is_hidden("nav [href='#results']")
    page.select_option("[name=split]", "frontal")
    assert page.is_visible("#results")


def test_a_failed_job_gives_its_cause_in_sight_and_no_empty_sections(
    browser, tmp_path, monkeypatch
):
    def fragile(images):
        if images.shape[1] == 16:
            raise RuntimeError("out of <b>memory")
        return images.reshape(len(images), -1)

    monkeypatch.setattr("user_models.fragile", fragile, raising=False)
    keys = "models=[embedding]", "models.embedding.function=user_models.fragile", "faces.count=3"
    swept = "camera.size=16,24", "hydra/launcher=basic"
    assert main(["run", "-m", *keys, *swept, f"out={tmp_path}"]) == 1
    page = opened(browser, (tmp_path / "report.html").as_uri())
    assert page.is_hidden(".error")
    page.click("nav [href='#methods']")
    page.select_option("[name=camera_size]", "16")
    assert "RuntimeError: out of <b>memory" in page.inner_text(".error")
    bar = page.locator("nav").bounding_box()
    assert bar["y"] + bar["height"] <= page.locator(".error").bounding_box()["y"] < 700
    assert page.locator("nav a:visible").all_inner_texts() == ["Sweep", "Methods"]
    assert "No result" not in page.inner_text("main")
    page.select_option("[name=camera_size]", "24")
    assert page.is_visible("#results")


def test_a_failure_can_be_enlarged(report, browser):
    page = opened(browser, f"{report}?split=single_frontal")
    assert "mistakes" in page.locator("#failures h3").first.inner_text()
    page.locator("main .case").first.click()
    assert page.locator("dialog img").first.bounding_box()["width"] > 300


def test_no_label_is_under_9_pixels_on_a_narrow_screen(report, browser):
    page = opened(browser, report, width=500)
    heights = page.locator("svg:visible text").evaluate_all("""texts => texts.map((text) => {
        const { a, b } = text.getScreenCTM();
        return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
    })""")
    assert len(heights) > 100
    assert min(heights) > 8.95
    assert page.evaluate("document.documentElement.scrollWidth") <= 500


@pytest.mark.parametrize("width", [500, 800, 1280])
def test_panels_wrap_and_tables_break_so_that_nothing_is_out_of_sight(report, browser, width):
    page = opened(browser, report, width)
    page.click("#sweep summary")
    hidden = "[...document.querySelectorAll('.drawing, .scrolls')].filter("
    hidden += "(box) => box.checkVisibility() && box.scrollWidth > box.clientWidth + 1).length"
    page.wait_for_function(f"{hidden} === 0")
    assert "cone" in page.locator("#sphere svg:visible text").all_text_contents()


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_every_column_of_a_folded_table_is_printed(report, browser, paper):
    page = opened(browser, report)
    numbers = page.locator("#sweep .fits > :first-child td").all_text_contents()
    page.add_style_tag(content="header, main > :not(#sweep), .chart { display: none }")
    command = ["pdftotext", "-layout", "-", "-"]
    words = subprocess.check_output(command, input=page.pdf(format=paper)).decode().split()
    assert len(numbers) == 16 * 7
    assert all(words.count(number) >= numbers.count(number) for number in set(numbers))
    assert {"subspace", "cone"} <= set(words)
