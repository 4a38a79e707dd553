import base64
import csv
import io
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import openpyxl
import pandas as pd
import pytest
from lxml import etree, html
from sklearn.metrics import recall_score, roc_auc_score

import msfeat
from msfeat.io.output.tables import write_csv
from msfeat.notes import Concern, Note, warn
from msfeat.outcomes.classes import Classes
from msfeat.outcomes.measures import Estimate, Uncertainty
from msfeat.recipe import load_recipe
from msfeat.report import draw_figure, summary_html, write_report
from msfeat.report.canvas import thinned
from msfeat.report.concerns import ADVICE
from msfeat.report.page import page_around
from msfeat.report.view import View
from msfeat.saved import storage
from msfeat.saved.analysis import Analysis, Gel
from msfeat.saved.exhibits import Exhibits
from msfeat.tables import records, take

ALWAYS = {"spectra", "pca_class", "gel", "quality", "learning_curve", "candidate_01"}
CLASSES = {"roc", "precision_recall", "calibration"}
TESTS = {"volcano", "permutation"}
# The verdict, the figures that must be there, and those that must not.
CASES = {
    "strong": ("signal", CLASSES | TESTS | {"pca_batch", "preprocessing", "panel_size"}, {"predicted_observed"}),
    "null": ("no_signal", CLASSES | TESTS, {"pca_batch"}),
    "confounded": ("confounded", CLASSES | {"pca_batch"}, TESTS),
    "tiny": ("too_small", CLASSES, set()),
    "paired": ("signal", CLASSES | TESTS, set()),
    "continuous": ("signal", TESTS | {"predicted_observed"}, CLASSES),
    "channels": ("signal", CLASSES | TESTS, set()),
    "odd_table": ("signal", CLASSES | TESTS, {"preprocessing"}),
}


def text_of(page, where="//main"):
    return " ".join(" ".join(node.text_content() for node in page.xpath(where)).split())


def data_of(page):
    return json.loads(page.get_element_by_id("data").text)


def unpacked(packed):
    values = np.frombuffer(base64.b64decode(packed["data"]), {8: "u1", 16: "<u2", 32: "<f4"}[packed["bits"]])
    return packed.get("low", 0) + packed.get("step", 1) * values.astype(float)


def figure_texts(folder, name):
    return [node.text for node in etree.parse(folder / "figures" / f"{name}.svg").iter("{*}text")]


def redrawn(analysis, folder):
    write_report(analysis, folder)
    return html.fromstring((folder / "report.html").read_bytes())


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_study_has_its_report(study, name):
    run, (verdict, present, absent) = study(name), CASES[name]
    summary, candidates = run.analysis.summary(), run.analysis.tables()["candidates"]
    assert summary["verdict"] == verdict
    files = {path.stem: path.read_bytes() for path in (run.folder / "figures").iterdir()}
    assert ALWAYS | present <= set(files)
    assert not absent & set(files)
    embedded = [base64.b64decode(source.partition(",")[2]) for source in run.page.xpath("//img/@src")]
    assert sorted(embedded) == sorted(svg for stem, svg in files.items() if not stem.startswith("candidate"))
    assert {link[1:] for link in run.page.xpath("//a/@href") if "=" not in link} <= set(run.page.xpath("//@id"))
    assert not re.search(r"\w\.(json|xlsx|svg)|(?<!samples)(?<!masses)\.csv", text_of(run.page))
    held = {ion["mz"] for molecule in data_of(run.page)["molecules"] if molecule["amounts"] for ion in molecule["ions"]}
    assert {float(link[4:]) for link in run.page.xpath("//a/@href") if link.startswith("#mz=")} <= held
    assert not {"None", "nan", "inf"} & {word.strip(".,;()") for word in text_of(run.page).split()}
    others = candidates["selected"] & ~candidates["supported"]
    for table, rows in (("supported", candidates["supported"]), ("selected", others)):
        cells = run.page.xpath(f"//table[@id='{table}']//td[2]")
        assert [cell.text_content() for cell in cells] == [f"{mz:.1f}" for mz in candidates["mz"][rows]]
    explained = [node.text_content() for node in run.page.xpath("//section[@id='candidates']//dt")]
    assert all(flag.startswith(tuple(explained)) for flag in run.page.xpath("//td/span[@class='flag']/text()[1]"))

    # Only a study with a signal shows its performance up front, and without a warning on it.
    finding = verdict == "signal"
    assert (f"{summary[summary['measure']]:.2f}" in text_of(run.page, "//div[@class='tiles']")) == finding
    for section in ("candidates", "performance"):
        assert ("Not a finding" in text_of(run.page, f"//section[@id='{section}']")) != finding
    assert ("Not a finding" in "".join(figure_texts(run.folder, "learning_curve"))) != finding
    assert ("Not a finding" in summary_html(run.analysis)) != finding


def test_covariates_exclusions_and_hypotheses_are_shown(study):
    run = study("strong")
    gain = run.analysis.summary()["covariates"]
    assert f"A model of age alone reaches AUC {gain['alone']:.2f}" in text_of(run.page)
    assert "unreadable" in text_of(run.page, "//table[@id='excluded']")
    assert "79 spectra used, 1 excluded" in text_of(run.page, "//ol")
    assert data_of(run.page)["molecules"][0]["matches"].startswith("<b>protein")


def test_methods_follow_the_settings(study):
    default, channels, table = (
        text_of(study(name).page, "//p[@class='method']") for name in ("strong", "channels", "odd_table")
    )
    assert "nested 3-fold" in default
    assert "m/z grid, mass reference, peak dictionary and noise weights were learned once" in default
    assert "standardization, shared factors, selection, tuning and calibration were refitted inside" in default
    assert "standardization, selection, tuning and calibration were refitted inside" in channels
    assert "SNIP" in default
    assert "SNIP" not in table
    assert "within pairs" in text_of(study("paired").page, "//p[@class='method']")


def test_odd_labels_stay_text(study, odd_labels, tmp_path):
    run = study("odd_table")
    assert "x" not in run.page.xpath("//img/@src")
    assert [group["name"] for group in data_of(run.page)["groups"]] == list(run.analysis.outcome.classes)
    for name in ("roc", "spectra", "pca_class", "candidate_01"):
        assert set(odd_labels) <= set(figure_texts(run.folder, name))
    assert {"</script>", "_$b_$ 批"} <= set(figure_texts(run.folder, "pca_batch"))
    assert all(f"Truly {label}" in text_of(run.page) for label in odd_labels)
    fragment = html.fromstring(summary_html(run.analysis))
    assert not fragment.xpath("//img")
    assert "<img src=x>" in fragment.text_content()

    book = openpyxl.load_workbook(run.folder / "results.xlsx")
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    assert {cell.value for cell in book["predictions"]["B"][1:]} == set(odd_labels)
    write_csv(tmp_path / "predictions.csv", run.analysis.performance.predictions)
    rows = csv.DictReader((tmp_path / "predictions.csv").read_text(encoding="utf-8").splitlines())
    assert {row["label"] for row in rows} == {"'=1+1" if label == "=1+1" else label for label in odd_labels}
    # Drawn outside the report's style, where `$x_$` would be a syntax error.
    draw_figure(run.analysis, "pca_class").savefig(io.BytesIO(), format="png")


def test_a_figure_holds_the_results(study):
    analysis = study("strong").analysis
    roc, lines = analysis.tables()["roc"], draw_figure(analysis, "roc").axes[0].lines
    assert np.trapezoid(lines[1].get_ydata(), lines[1].get_xdata()) == pytest.approx(analysis.summary()["auc"])
    assert np.array_equal(lines[1].get_ydata(), roc["sensitivity"])
    controls = draw_figure(analysis, "candidate_02").axes[1].lines[0].get_xdata()
    assert np.array_equal(
        controls, analysis.markers.candidate_log2[analysis.tables()["subjects"]["label"] == "control", 1]
    )
    with pytest.raises(msfeat.InputError, match=r"no figure 'rock'.*roc, "):
        draw_figure(analysis, "rock")


def test_thinning_keeps_a_narrow_peak():
    mz, values = np.linspace(1000, 10000, 50001), np.zeros(50001)
    values[31234] = 7
    x, y = thinned(mz, values, 500)
    assert (x.size, y.max()) == (1000, 7)
    assert x[y.argmax()] == pytest.approx(mz[31234], abs=18)


def test_another_process_redraws_the_same_bytes_without_heavy_libraries(study, tmp_path):
    folder = study("tiny").folder
    storage.save(study("tiny").analysis, tmp_path)
    code = (
        "import sys, pathlib; from msfeat.report import write_report; "
        "from msfeat.saved.storage import Analysis, load;"
        "write_report(load(Analysis, pathlib.Path(sys.argv[1])), sys.argv[1]);"
        "assert not {'pandas', 'matplotlib.pyplot'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
    for path in [tmp_path / "report.html", *(tmp_path / "figures").iterdir()]:
        assert path.read_bytes() == (folder / path.relative_to(tmp_path)).read_bytes(), path.name


def test_missing_values_and_empty_tables(study, tmp_path):
    analysis = study("strong").analysis
    unknown = dict.fromkeys(("within_batch", "leave_batch_out", "panel_performance"), np.nan)
    performance = replace(
        analysis.performance,
        measures=dict.fromkeys(analysis.performance.measures, Estimate(np.nan)),
        test=replace(analysis.performance.test, statistic=np.nan, p_value=np.nan),
        covariates=None,
        **unknown | {name: {} for name in ("panel_curve", "learning_curve", "batches")},
    )
    markers = analysis.markers
    none = {name: take(getattr(markers, name), slice(0)) for name in ("candidates", "coefficients", "annotations")}
    molecules = markers.molecules | {"supported": np.zeros_like(markers.molecules["supported"])}
    markers = replace(markers, molecules=molecules, batch_effects={}, irrepresentability=np.nan, **none)
    text = text_of(redrawn(replace(analysis, performance=performance, markers=markers), tmp_path))
    assert "No molecule was supported or selected." in text
    assert "linearly dependent" in text
    assert "None" not in text


def test_a_huge_study_stays_small_and_its_cards_keep_every_channel(study, tmp_path):
    analysis, rng = study("strong").analysis, np.random.default_rng(0)
    mz, own = np.linspace(1000, 10000, 300_000), analysis.markers
    molecules = take(own.molecules, np.zeros(600, int)) | {"molecule": np.arange(1, 601), "mz": mz[250::500]}
    peaks = take(own.peaks, np.zeros(600, int)) | {name: molecules[name] for name in ("molecule", "mz")}
    markers = replace(
        own,
        molecules=molecules | {"supported": np.ones(600, bool)},
        peaks=peaks | {"mz_low": peaks["mz"] - 0.298, "mz_high": peaks["mz"] + 0.298},
        candidates=molecules | {"rank": np.arange(1, 601), "supported": np.ones(600, bool)},
        candidate_log2=rng.normal(size=(5000, 600)),
        annotations={},
    )
    overview = replace(
        analysis.overview,
        subjects=take(analysis.overview.subjects, rng.integers(40, size=5000)),
        mz=mz,
        group_means=rng.random((2, mz.size)),
        gel=Gel(rng.random((300, 1200)), np.linspace(1000, 10000, 1200), rng.integers(2, size=300)),
    )
    exhibits = Exhibits(rows=analysis.exhibits.rows[:24], mz=mz, spectra=rng.random((24, mz.size), np.float32))
    page = redrawn(replace(analysis, markers=markers, overview=overview, exhibits=exhibits), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 15_000_000
    assert "the page holds 24 of the 79 spectra" in text_of(page)
    data = data_of(page)
    last, shown = data["molecules"][599], unpacked(data["means"]["mz"])
    assert unpacked(last["amounts"]) == pytest.approx(markers.candidate_log2[:, 599], abs=0.02)
    ((low, high),) = last["windows"]
    mean = unpacked(data["means"]["values"][1])[(shown > low) & (shown < high)]
    assert mean == pytest.approx(overview.group_means[1, (mz > low) & (mz < high)], abs=1e-4)


def test_a_large_study_keeps_the_spectra_that_warnings_name(study, monkeypatch):
    monkeypatch.setattr("msfeat.workflow.stages.exhibits.MAX_SPECTRUM_POINTS", 0)
    whole = study("troubled")
    analysis = msfeat.run(whole.folder.parent / "data/samples.csv", recipe=whole.analysis.recipe, jobs=1).analysis
    kept, qc = analysis.exhibits, analysis.overview.qc
    assert kept.rows.size == 24 and {2, 6, 7} <= set(kept.rows)
    assert set(qc["label"][np.isin(qc["row"], kept.rows)]) == set(analysis.outcome.classes)
    # The false peak is in row 6 alone, and row 2 ends at m/z 4000.
    short, odd, sound = (kept.spectra[kept.rows == row][0] for row in (2, 6, 7))
    assert min(abs(kept.mz[(odd - sound).argmax()] - at) for at in (3100, 5200, 7300)) < 15
    assert short[kept.mz > 4500].max() < 0.05 * sound[kept.mz > 4500].max()


def test_warnings_are_merged_and_ordered_by_kind(study):
    assert set(get_args(Concern)) <= set(ADVICE)
    notes = (
        warn("audit", "removed", "one", "mass shift"),
        Note("sheet", "of no kind", warning=True),
        warn("audit", "removed", "two", "total intensity"),
        warn("audit", "background", "three"),
    )
    figures = {"spectra": (study("strong").folder / "figures/spectra.svg").read_bytes()}
    page = html.fromstring(page_around(View(replace(study("strong").analysis, notes=notes)))(figures))
    assert "with 1 serious warning" in text_of(page, "//div[@class='verdict']")
    assert page.xpath("//*[@id='warnings']//summary/span/text()") == ["Serious", "Check", "Routine"]
    assert page.xpath("//*[@id='warnings']/details[3]/p/text()") == ["one", "two"]
    assert "mass shift and total intensity" in text_of(page, "//*[@id='warnings']/details[3]/summary")
    confounded = study("confounded").page
    assert "Serious The outcome is mixed up with the batch" in text_of(confounded, "//summary")
    assert confounded.xpath("//figure[@id='nuisance-1']//td/text()") in (["15", "0", "0", "15"], ["0", "15", "15", "0"])


def test_the_first_screen_counts_subjects_and_names_the_outcome(study):
    run = study("paired")
    rows = records(run.analysis.performance.predictions)
    found, cleared = (sum(row["label"] == row["predicted"] == name for row in rows) for name in ("case", "control"))
    tiles = text_of(run.page, "//div[@class='tiles']")
    assert f"Detects {found} of 15 case" in tiles and f"Clears {cleared} of 15 control" in tiles
    unseen = study("strong").analysis.performance.leave_batch_out
    assert f"AUC {unseen:.2f} on unseen batches" in text_of(study("strong").page, "//div[@class='tiles']")
    assert text_of(study("continuous").page, "//h1") == "Biomarker report: <i>CRP"
    assert "Observed value of <i>CRP" in figure_texts(study("continuous").folder, "predicted_observed")


def test_each_class_has_its_own_figures():
    rng, y, outcome = np.random.default_rng(0), np.arange(90) % 3, Classes(("a", "b", "c"))
    scores = rng.random((3, 90)) + np.array([[0.1], [0.3], [0.6]]) * (y == np.arange(3)[:, None])
    table = outcome.curves(scores, y, np.nan, Uncertainty(1.0))["classes"]
    assert table["auc"] == pytest.approx([roc_auc_score(y == i, scores[i]) for i in range(3)])
    assert table["sensitivity"] == pytest.approx(recall_score(y, scores.argmax(axis=0), average=None))


def test_any_card_can_be_drawn(study):
    analysis = study("troubled").analysis
    last = [row for row in records(analysis.markers.candidates) if row["molecule"]][-1]
    assert not (study("troubled").folder / f"figures/candidate_{last['rank']:02}.svg").exists()
    other = analysis.markers.molecules["mz"][analysis.exhibits.molecules[0] - 1]
    for name, mz in ((f"candidate_{last['rank']}", last["mz"]), (f"mz_{other:.1f}", other)):
        assert draw_figure(analysis, name).axes[1].get_xlabel() == f"log₂ amount, m/z {mz:.0f}"
    with pytest.raises(msfeat.InputError, match="No peak lies at m/z 50000"):
        draw_figure(analysis, "mz_50000")


def test_a_mean_spectrum_shows_only_what_its_class_had(study):
    """One molecule is 50 times as high in a batch without controls. Adjustment must not lend that to their mean."""
    rng, at = np.random.default_rng(0), np.arange(48)
    values = rng.lognormal(5, 0.1, (48, 30))
    values[32:, 3] *= 50
    table = {"label": np.where((at % 2 == 1) | (at >= 32), "case", "control"), "batch": np.where(at < 32, "a", "b")}
    table |= {f"{1000 + 37.3 * j**1.5:.1f}": column for j, column in enumerate(values.T)}
    recipe = load_recipe(study("tiny").folder.parent / "recipe.toml")
    analysis = msfeat.run(pd.DataFrame(table), recipe=recipe, jobs=1).analysis
    assert analysis.counts.adjusted_for == ("batch",)
    control, case = analysis.overview.group_means[:, 3]
    assert [control, case] == pytest.approx([np.median(analysis.exhibits.spectra[:, 3])] * 2, rel=0.1)


def test_several_classes_of_the_first_release_still_draw():
    analysis = storage.load(Analysis, Path(__file__).parents[1] / "analysis/format_1/sites")
    page = html.fromstring(page_around(View(analysis))({"spectra": b'<svg width="9pt" height="9pt"/>'}))
    assert "m/z 2000.0higher in a" in text_of(page, "//p[@class='masses']")
    assert "too old to have kept single spectra" in text_of(page)
