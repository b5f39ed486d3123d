"""The report as a reader meets it: in Chromium, with no network."""

import shutil

import pytest
from playwright.sync_api import sync_playwright
from report.screens import report_writer, simulated_pictures, simulated_values
from support import program, wellscreen

MARKUP = "<b>x</b></script><!--pictures-->$\\y$ 革"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(browser):
    page, complaints = browser.new_page(offline=True), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: request.url.startswith("file:") or complaints.append(request.url))

    def visit(path):
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def mailed(tmp_path_factory):
    """Two reads of a plate with one failed and one unused well, copied away from its folder."""
    folder = tmp_path_factory.mktemp("results")
    values = simulated_values(reads=2, compound=MARKUP)
    values = values[(values["well"] != "C04") & values["metric"].isin(["coverage_pct", "cell_count"])]
    values.loc[values["well"] == "B03", "value"] = float("nan")
    values.loc[values["well"] == "A02", "value"] = 7.0 * values["time"]
    pictures = simulated_pictures(folder / "wells", values[values["well"] <= "A08"])
    # Other pictures are given up before the overlays get as small as they do here.
    pictures = [picture for picture in pictures if picture.name == "overlay.jpg"]
    failure = ("plate_1", "B03", 2, "cancer", "image", "failed", "Plane 4 is damaged.")
    page = report_writer(folder, values, pictures=pictures, failures=[failure], size_mb=1.5, title=MARKUP)()
    return shutil.copyfile(page, tmp_path_factory.mktemp("inbox") / "report.html")


def shown_width(page):
    return page.locator("#well img").first.evaluate("image => image.decode().then(() => image.naturalWidth)")


def test_it_begins_with_what_failed_and_the_answer(visit, mailed):
    page = visit(mailed)
    assert page.inner_text("main").startswith("This run is incomplete. 1 well failed")
    assert page.locator("main h2").all_inner_texts()[:4] == [
        "IC50s",
        "Comparisons",
        "What failed",
        "Dose-response curves",
    ]
    ic50 = page.locator("#ic50s tr", has_text="CaSki").first.locator("a").inner_text()
    assert float(ic50.removesuffix(" µM")) == pytest.approx(1, rel=0.3)
    assert "SiHa has a" in page.inner_text("#comparisons")
    assert "day-to-day scatter" in page.inner_text("#comparisons")
    assert "uniform sinking" not in page.inner_text("main")


def test_a_click_on_a_well_or_a_point_shows_its_pictures(visit, mailed):
    assert mailed.stat().st_size <= 1.5e6
    page = visit(mailed)
    page.click("[data-well=A03]")
    assert page.inner_text("#well h2") == f"A03 · {MARKUP} 5 µM"
    assert shown_width(page) >= 128
    page.keyboard.press("Escape")
    assert page.is_hidden("#well")
    page.locator("#curves figure", has_text="read 1").first.locator("a[href='#well-1']").dispatch_event(
        "click"
    )
    assert page.inner_text("#well h2").startswith("A02")
    assert page.input_value("#well select") == "read 1 (24 h)"
    assert shown_width(page) >= 128


def test_the_plate_shows_the_chosen_read_with_wells_in_their_places(visit, mailed):
    page = visit(mailed)
    assert page.text_content("[data-well=A02] .value") == "14"
    page.select_option("#read", index=0)
    assert page.text_content("[data-well=A02] .value") == "7"
    assert page.text_content("[data-well=B03] .value") == "–"
    assert page.locator("[data-well=C04]").count() == 0
    above, beside = (page.locator(f"[data-well={well}] circle") for well in ("A05", "C05"))
    assert above.get_attribute("cx") == beside.get_attribute("cx")


def test_users_text_stays_text(visit, mailed):
    page = visit(mailed)
    assert page.inner_text("h1") == MARKUP
    assert MARKUP in page.text_content("#curves figure")
    assert page.locator("b").count() == 0


def test_samples_without_a_map_at_one_read(visit, tmp_path):
    values = simulated_values((1, 2)).drop(columns=["compound", "dose_um", "role", "cell_line"])
    values["well"] = values["well"].map({"A01": "chip <1>", "A02": "chip 2"})
    pictures = simulated_pictures(tmp_path / "wells", values)
    page = visit(report_writer(tmp_path, values, pictures=pictures, size_mb=0)())
    assert "No curves were fitted" in page.inner_text("#ic50s")
    assert "uniform sinking" in page.inner_text("#ic50s")
    page.click("[data-well='chip <1>'] circle")
    # With no room in the page, the picture comes from the results folder.
    assert shown_width(page) == 996


def test_a_fitted_table_with_many_curves_can_be_searched(visit, tmp_path):
    rows = [
        f"drug{drug},{dose},{100 / (1 + dose / drug) + wobble}"
        for drug in range(1, 31)
        for dose in (0, 0.1, 1, 10, 100, 1000)
        for wobble in (-2, 2)
    ]
    (tmp_path / "reader.csv").write_text("\n".join(["drug,dose,signal", *rows]))
    wellscreen(
        "fit",
        tmp_path / "reader.csv",
        "--dose=dose",
        "--response=signal",
        "--group-by=drug",
        "--out",
        tmp_path,
    )
    page = visit(tmp_path / "report.html")
    page.fill("#ic50s input", "drug29")
    page.locator("#ic50s tbody:visible a").click()
    assert page.locator("figure:target").is_visible()
    assert {"drug29", "IC50 29"} <= set(page.locator("figure:target text").all_text_contents())
