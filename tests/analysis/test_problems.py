"""What can be wrong with a study, and what the user gets."""

from dataclasses import replace

import numpy as np
import pytest

import msfeat
from msfeat import InputError, Spectrum
from msfeat.io.output.mzml import write_mzml
from msfeat.io.spectra.reader import read
from msfeat.simulate import score_candidates

FAULTS = {
    "flat": lambda s, rng: replace(s, intensity=rng.poisson(100, s.mz.size).astype(float)),
    "flat: every": lambda s, rng: replace(s, intensity=0 * s.intensity),
    "truncated": lambda s, rng: Spectrum(s.mz[:4000], s.intensity[:4000]),
    "saturated": lambda s, rng: replace(s, intensity=np.minimum(s.intensity, np.quantile(s.intensity, 0.95))),
    "unalignable": lambda s, rng: replace(s, intensity=np.interp(s.mz / 1.012, s.mz, s.intensity)),
    "wrong kind": lambda s, rng: Spectrum(s.mz[::97], s.intensity[::97], centroided=True),
}


@pytest.fixture
def run(write_rows, quick, tmp_path):
    return lambda rows, **options: msfeat.run(write_rows(tmp_path / "s.csv", rows), recipe=quick, **options)


def rewrite(row, folder, change):
    path = folder / f"{len(list(folder.iterdir()))}.mzML"
    write_mzml(path, change(read(row["file"])[0]), compress=False)
    row["file"] = str(path)


def test_bad_spectra_are_excluded_with_reasons_and_their_subjects_kept(rows, run, tmp_path):
    for i, fault in enumerate(FAULTS.values()):
        rewrite(rows[2 * i], tmp_path, lambda s, fault=fault: fault(s, np.random.default_rng(0)))
    found = run(rows)
    assert list(found.qc.index[found.qc.excluded]) == list(range(0, 2 * len(FAULTS), 2))
    for reason, expected in zip(found.qc.reason[::2], FAULTS, strict=False):
        assert reason.startswith(expected)
    assert found.summary["subjects"] == 40
    assert found.analysis.recipe.preprocess.mz_max > 9900


def test_identical_spectra_count_once_or_not_at_all(rows, run, tmp_path):
    same, other = (
        next(i for i in range(2, 80) if (rows[i]["label"] == rows[0]["label"]) == agree) for agree in (True, False)
    )
    for source, copy in ((0, same), (1, other)):
        rows[copy]["file"] = rows[source]["file"]
        rewrite(rows[copy], tmp_path, lambda s: s)
    found = run(rows)
    assert set(found.qc.index[found.qc.reason.str.startswith("duplicate")]) == {same, 1, other}
    assert sum("hold the same spectrum" in text for text in found.summary["warnings"]) == 2


def test_a_stranger_among_replicates_is_excluded(make_study, run):
    folder, _ = make_study(subjects=20, replicates=3, markers=0)
    stranger = make_study(subjects=2, replicates=1, markers=40, effect_sd=6.0)[0]
    files = sorted(folder.glob("spectra/*"))
    rows = [{"file": file, "subject": i // 3, "label": "ab"[i // 3 % 2]} for i, file in enumerate(files)]
    rows[4]["file"] = max(stranger.glob("spectra/*"))
    qc = run(rows).qc
    assert list(qc.index[qc.excluded]) == [4]
    assert qc.reason[4].startswith("at odds")


def test_unreadable_files_are_all_listed_or_skipped(rows, run, tmp_path):
    (tmp_path / "cut.mzML").write_text("<mzML><run>")
    rows[3]["file"], rows[50]["file"] = "absent.mzML", "cut.mzML"
    with pytest.raises(InputError, match=r"(?s)row 5: .*absent\.mzML.*row 52: .*cut\.mzML.*--skip-unreadable"):
        run(rows)
    assert len(msfeat.check(tmp_path / "s.csv").problems) == 2
    qc = run(rows, skip_unreadable=True).qc
    assert list(qc.row[qc.reason.str.startswith("unreadable")]) == [5, 52]


def test_unlabelled_rows_and_other_classes_are_left_out(rows, run):
    for row in rows[:2]:
        row["label"] = ""
    for row in rows[2:6]:
        row["label"] = "pool"
    found = run(rows, classes=["Case", "control"], positive="CONTROL")
    assert list(found.qc.reason[:7]) == ["no label"] * 2 + ["class not compared"] * 4 + [""]
    assert (found.summary["subjects"], found.summary["positive"]) == (37, "control")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda i: {"label": "case"}, {}, "only one class"),
        (lambda i: {}, {"positive": "ill"}, "no label 'ill'.*control, case"),
        (lambda i: {}, {"covariates": ["weight"]}, "no covariate column 'weight'.*age"),
        (lambda i: {"age": "n/a"} if i < 30 else {}, {"covariates": ["age"]}, "missing for S0*1.*too many"),
        (lambda i: {"age": str(i)}, {"covariates": ["age"]}, "differs between the rows of S0*1"),
        (lambda i: {"label": "<LOD" if i < 2 else str(i // 2)}, {}, r"not a number in row 2 \(<LOD\)"),
    ],
)
def test_a_design_that_cannot_run_says_why(change, options, message, rows, run):
    with pytest.raises(InputError, match=rf"s\.csv.*{message}"):
        run([row | change(i) for i, row in enumerate(rows)], **options)


@pytest.mark.parametrize("cases", [1, 2, 7])
def test_a_tiny_class_is_too_small_and_supports_nothing(cases, rows, run):
    kept = [row for row in rows if row["label"] == "case"][: 2 * cases] + [r for r in rows if r["label"] != "case"]
    found = run(kept)
    assert found.verdict == "too_small"
    assert not found.candidates.supported.any()


def test_a_batch_per_class_is_confounded_and_supports_nothing(rows, run, tmp_path):
    found = run([row | {"batch": row["label"]} for row in rows])
    assert found.verdict == "confounded"
    assert not found.candidates.supported.any()
    assert any("will be confounded" in text for text in msfeat.check(tmp_path / "s.csv").warnings)


def test_a_calibration_error_between_classes_is_removed_and_reported(make_study, quick):
    found = msfeat.run(make_study(markers=0, class_shift_ppm=600)[0] / "samples.csv", recipe=quick)
    shift = found.qc.groupby("label").shift_ppm.mean()
    assert abs(shift["case"] - shift["control"]) == pytest.approx(600, abs=200)
    assert found.audit.set_index("check").warning["mass shift"]
    assert found.summary["supported"] == 0
    assert found.summary["auc_low"] < 0.5


def test_peak_lists_are_binned(rows, run, study, tmp_path):
    from scipy.ndimage import gaussian_filter1d, minimum_filter1d
    from scipy.signal import find_peaks

    def centroid(spectrum):
        smooth = gaussian_filter1d(spectrum.intensity, 1.5)
        tops = find_peaks(smooth, prominence=4 * np.sqrt(smooth))[0]
        return Spectrum(spectrum.mz[tops], (smooth - minimum_filter1d(smooth, 80))[tops], centroided=True)

    for row in rows:
        rewrite(row, tmp_path, centroid)
    found = run(rows)
    assert found.analysis.recipe.preprocess.baseline == "none"
    assert len(score_candidates(found.candidates.mz[:2], study[1]).found) == 2


@pytest.mark.parametrize("height", [200, 1.5])
def test_one_marker_among_few_peaks_moves_no_other(height, run, tmp_path):
    # Tall: normalization must not push the other peaks down. Low: no single spectrum shows a peak.
    rng = np.random.default_rng(0)
    mz, centers = np.linspace(2000, 9000, 5000), np.array([2500, 3300, 4100, 5200, 6400, 7700])
    shapes = 0.5 ** (((mz - centers[:, None]) / 7) ** 2)
    for i in range(120):
        amounts = height * np.exp(0.05 * rng.normal(size=6) + (centers == 3300) * (i % 2))
        write_mzml(tmp_path / f"{i}.mzML", Spectrum(mz, 50 + amounts @ shapes + rng.normal(size=mz.size)), False)
    found = run([{"file": f"{i}.mzML", "label": i % 2} for i in range(120)])
    assert not found.qc.excluded.any()
    listed = found.candidates.query("supported")
    assert listed.mz[0] == pytest.approx(3300, abs=3)
    assert len(listed) <= 2
    assert (listed.log2_fold_change[1:].abs() < 0.1).all()


def test_a_background_that_follows_the_class_raises_a_warning(rows, run, tmp_path):
    assert not run(rows).audit.set_index("check").warning["peak-free regions alone"]
    for row in (row for row in rows if row["label"] == "case"):
        rewrite(row, tmp_path, lambda s: replace(s, intensity=s.intensity * (1 + 0.2 * np.sin(s.mz / 40))))
    assert run(rows).audit.set_index("check").warning["peak-free regions alone"]
