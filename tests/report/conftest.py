import csv
import shutil
import socket
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pytest
from lxml import html

import msfeat
from msfeat.io.spectra.reader import read
from msfeat.recipe import load_recipe
from msfeat.report import write_report
from msfeat.simulate import SimulationSettings, simulate

QUICK = "[validation]\nrepeats = 1\nfolds = 3\ninner_folds = 3\npermutations = 39\nsubsamples = 10\n"
QUICK += "[markers]\npermutations = 100\n"
SIMULATED = {
    "strong": {"subjects": 40, "sites": 2, "replicates": 2},
    "null": {"markers": 0},
    "confounded": {"sites": 2, "site_tracks_class": 1.0},
    "tiny": {"subjects": 8},
    "paired": {"paired": True},
    "continuous": {"outcome": "continuous"},
    "channels": {},
    "troubled": {"subjects": 48, "classes": 3, "sites": 2, "site_tracks_class": 0.45, "replicates": 2},
}
# Plots are drawn once the browser has laid the page out.
DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
ODD_LABELS = ("<img src=x>", "=1+1", "$x_$", "_hidden")


def _write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _add_extras(folder, truth):
    """A covariate, an unreadable file and a list of masses."""
    rows = list(csv.DictReader((folder / "samples.csv").read_text().splitlines()))
    rows = [row | {"age": 40 + int(row["subject"][1:]) * 7 % 30} for row in rows]
    (folder / rows[0]["file"]).write_text("damaged")
    _write_rows(folder / "samples.csv", rows)
    masses = [{"name": f"<b>protein {i}", "m/z": protein.mz} for i, protein in enumerate(truth.proteins)]
    _write_rows(folder / "masses.csv", masses)
    return {"covariates": ["age"], "skip_unreadable": True, "fasta": folder / "masses.csv"}


def _add_troubles(folder):
    """Spectra as text files: row 2 is cut short, and row 6 has a false peak that its replicate lacks."""
    rows = list(csv.DictReader((folder / "samples.csv").read_text().splitlines()))
    for at in (0, 4):
        (spectrum,) = read(folder / rows[at]["file"])
        mz, intensity = spectrum.mz, spectrum.intensity
        false = 0.8 * intensity.max() * np.exp(-(((mz[:, None] - [3100, 5200, 7300]) / 12) ** 2)).sum(axis=1)
        points = np.column_stack([mz, intensity + false * (at == 4)])
        rows[at]["file"] = f"odd_{at}.txt"
        np.savetxt(folder / rows[at]["file"], points if at else points[mz < 4000], "%.4f")
    _write_rows(folder / "samples.csv", rows)
    return {}


def _rename_label(folder):
    sheet = folder / "samples.csv"
    sheet.write_text(sheet.read_text().replace("label", "<i>CRP", 1))
    return {"label": "<i>CRP"}


def _peak_table(folder):
    """Four classes, with labels, IDs and batches that look like markup, formulas and mathematics."""
    values = np.random.default_rng(0).normal(size=(48, 30)) + 4 * (np.arange(48)[:, None] % 4 == np.arange(30))
    rows = [
        {"subject": f"{ODD_LABELS[i % 4]}{i}", "label": ODD_LABELS[i % 4], "batch": ("</script>", "_$b_$ 批")[i // 24]}
        | {f"{1000 + 37.3 * j**1.5:.1f}": 100 * 2**value for j, value in enumerate(row)}
        for i, row in enumerate(values)
    ]
    _write_rows(folder / "samples.csv", rows)


@pytest.fixture(scope="session")
def study(tmp_path_factory, request):
    """Run a named small study, once. Gives its analysis, report folder and parsed page."""

    @cache
    def run(name):
        root, options = tmp_path_factory.mktemp(name), {}
        data = root / "data"
        sheet = data / "samples.csv"
        if name == "sepsis":
            sheet = request.getfixturevalue("public_data") / "cohorts/sepsis/lps_vs_control.csv"
        elif name == "odd_table":
            data.mkdir()
            _peak_table(data)
        else:
            small = {"subjects": 30, "replicates": 1, "channels": 6000, "proteins": 25, "effect_sd": 3.0}
            truth = simulate(data, SimulationSettings(**small | SIMULATED[name]))
            edits = {
                "strong": partial(_add_extras, truth=truth),
                "troubled": _add_troubles,
                "continuous": _rename_label,
            }
            options = edits.get(name, lambda _: {})(data)
        channels = '[features]\nsource = "channels"\nstandardization = "plain"\n' * (name == "channels")
        (root / "recipe.toml").write_text(QUICK + channels)
        recipe = load_recipe(root / "recipe.toml")
        result = msfeat.run(sheet, recipe=recipe, jobs=1, **options)
        (root / "run").mkdir()
        write_report(result.analysis, root / "run")
        page = html.fromstring((root / "run" / "report.html").read_bytes())
        return SimpleNamespace(analysis=result.analysis, folder=root / "run", page=page)

    return run


@pytest.fixture
def odd_labels():
    return ODD_LABELS


class Chromium:
    """What the tests ask of a browser. A console error, or a request for anything but the file, is a problem."""

    def __init__(self, browser):
        self.problems, self.page = [], browser.new_context(offline=True).new_page()
        self.page.set_default_timeout(20_000)
        self.page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("request", lambda sent: self.is_own(sent.url) or self.problems.append(sent.url))

    def is_own(self, address):
        return address.startswith((self.address, "data:"))

    def open(self, folder, width=1366):
        self.address = (folder / "report.html").as_uri()
        self.page.set_viewport_size({"width": width, "height": 657})
        self.page.goto(self.address)

    def value(self, expression):
        return self.page.evaluate(f"{DRAWN}.then(() => {expression})")

    def click(self, selector, index=0):
        self.page.locator(selector).nth(index).click()

    def enter(self, selector, text):
        self.page.fill(selector, text)
        self.page.press(selector, "Enter")


class Firefox:
    """The same through Marionette. Firefox's window cannot be as narrow as a phone, so a frame holds the report."""

    def __init__(self, driver, scratch):
        self.problems, self.driver, self.scratch = [], driver, scratch
        driver.set_window_rect(width=1400, height=900)

    def open(self, folder, width=1366):
        frame = f'<iframe src="{(folder / "report.html").as_uri()}" width="{width}" height="657"></iframe>'
        (self.scratch / "frame.html").write_text(frame)
        self.driver.navigate((self.scratch / "frame.html").as_uri())
        self.driver.switch_to_frame(0)

    def value(self, expression):
        return self.driver.execute_script(f"return {DRAWN}.then(() => {expression})", sandbox=None)

    def click(self, selector, index=0):
        element = self.driver.find_elements("css selector", selector)[index]
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", [element])
        element.click()

    def enter(self, selector, text):
        element = self.driver.find_element("css selector", selector)
        element.clear()
        element.send_keys(text + "\ue007")


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]} on PATH")


@pytest.fixture(scope="module")
def chromium():
    program = _program("chromium", "chromium-browser")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = Chromium(playwright.chromium.launch(executable_path=program))
        yield browser
    assert browser.problems == []


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program, scratch = _program("firefox-esr", "firefox"), tmp_path_factory.mktemp("firefox")
    marionette = pytest.importorskip("marionette_driver.marionette")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    driver = marionette.Marionette(
        bin=program, port=port, headless=True, workspace=str(scratch), gecko_log=str(scratch / "log")
    )
    try:
        driver.start_session()
        yield Firefox(driver, scratch)
    finally:
        driver.cleanup()


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)
