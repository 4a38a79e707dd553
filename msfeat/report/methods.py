"""The methods section, written from the settings and the summary of what really ran."""

from msfeat.report.view import View
from msfeat.report.words import counted, listed, significant

TRANSFORMS = {"sqrt": "square-root transformed", "log": "log-transformed"}
SMOOTHERS = {"savitzky_golay": "Savitzky-Golay", "gaussian": "Gaussian"}
BASELINES = {"snip": "SNIP", "tophat": "top-hat"}
NORMALIZATIONS = {
    "tic": "normalized to their total ion current",
    "median_ratio": "normalized to their total ion current and then, if enough peaks were common to the "
    "cohort, by a robust fit of the ratios of their peak amounts to the cohort's",
}
LOSSES = {"logistic": "logistic", "square": "squared", "hinge": "smoothed hinge"}
CONSTRAINTS = {"l1": "an ℓ1 (lasso)", "weighted_l1": "a weighted ℓ1", "elastic_net": "an elastic-net"}
MODELS = {
    "sparse": "the sparse model",
    "plain": "a lasso without shared factors",
    "mixed": "an average of lasso and ridge",
    "ridge": "ridge regression",
}
FIXED_BY = {
    "radius": "radius",
    "sparsity": "sparsity",
    "epsilon": "threshold ε",
    "n_features": "feature count",
}


def _sentences(*parts: str | bool) -> str:
    return " ".join(part for part in parts if isinstance(part, str) and part)


def _strata(view: View) -> str:
    alike = listed(view.counts.adjusted_for)
    return " within pairs" if view.counts.paired else f" among subjects of like {alike}" * bool(alike)


def _adjustment(view: View) -> str:
    return bool(view.counts.adjusted_for) * (
        f"The analysis was adjusted for {listed(list(view.counts.adjusted_for))}: these were regressed out of each "
        f"training set and of the molecules' tests, and held-out subjects were scored as measured. "
        + view.words.adjusted
    )


def _fixed(view: View) -> list[str]:
    model = view.recipe.model
    return [f"{name} = {getattr(model, key)}" for key, name in FIXED_BY.items() if getattr(model, key) is not None]


def _study(view: View) -> str:
    qc, counts, versions = view.overview.qc, view.counts, view.analysis.provenance.versions
    return _sentences(
        f"We analysed {counted(counts.spectra, 'spectrum', 'spectra')} of {counted(counts.subjects, 'subject')}"
        + f" in {counts.batches} batches" * (counts.batches > 1)
        + f" for {view.words.described}, using msfeat {versions['msfeat']} (random seed {view.recipe.seed}).",
        view.binary and f"The positive class was {view.classes[1]}.",
        bool(left := qc["excluded"].sum())
        and f"Of the {qc['excluded'].size:,} spectra listed, {left:,} {'was' if left == 1 else 'were'} excluded.",
        counts.spectra > counts.subjects and "Replicate spectra were averaged per subject.",
        "The subject was the unit of every split, test and interval"
        + ", and matched subjects were kept in the same fold" * counts.paired
        + ".",
    )


def _normalization(view: View) -> str:
    text = NORMALIZATIONS.get(view.recipe.preprocess.normalization, "")
    return "centered on the cohort's usual values by a robust fit" if text and view.logged else text


def _spectrum_steps(view: View) -> list[str]:
    p = view.recipe.preprocess
    aligned = p.align and f"aligned to the cohort's common peaks (by at most {p.max_shift_ppm:g} ppm)"
    if not view.profile:
        steps = [aligned, f"binned with a tolerance of {significant(p.tolerance_ppm, 4)} ppm"]
    else:
        grid = (
            "the instrument's own channels"
            if p.grid == "native"
            else f"a grid of {p.channels_per_width} channels per peak width"
        )
        steps = [
            aligned,
            f"resampled to {grid} from m/z {p.mz_min:g} to {p.mz_max:g}",
            TRANSFORMS.get(p.transform, ""),
            p.smoothing in SMOOTHERS
            and f"smoothed ({SMOOTHERS[p.smoothing]}, half-window {p.smoothing_half_window} channels)",
            p.baseline in BASELINES
            and f"baseline-corrected ({BASELINES[p.baseline]}, half-window {p.baseline_half_window} channels)",
        ]
    return [step for step in (*steps, _normalization(view)) if step]


def _calibration(view: View) -> str:
    if not (table := view.markers.calibrants):
        return "No calibrants were used, so m/z values are on the mass scale of the input."
    used = table["used"]
    return (
        f"The m/z values were corrected by a polynomial in flight time, fitted to {used.sum()} of the {used.size} "
        f"listed calibrant ions; the largest residual was {significant(abs(table['residual_ppm'][used]).max())} ppm."
    )


def _preprocessing(view: View) -> str:
    table = view.recipe.preprocess.table_kind == "peaks"
    return _sentences(
        f"The values of the peak table were read as {'logarithms' if view.logged else 'intensities'}, and "
        f"{_normalization(view) or 'used as given'}."
        if table
        else f"{'Spectra' if view.profile else 'Peak lists'} were {listed(_spectrum_steps(view))}.",
        view.profile
        and "Peaks, overlapping ones included, were fitted jointly to the subjects' spectra, which gave each "
        "peak an amount in every spectrum.",
        f"The {counted(view.markers.peaks['mz'].size, 'peak')} formed a dictionary of "
        f"{counted(view.markers.molecules['mz'].size, 'molecule')}: "
        "peaks were grouped when their amounts correlated and their masses fitted a charge state, a dimer, "
        "an adduct or a shoulder, and resolved isotopes by the shape of their envelope.",
        _calibration(view),
        not view.logged and "Each molecule's amount was pooled over its ions and put on a generalized log scale.",
    )


def _model(view: View) -> str:
    features, model = view.recipe.features, view.recipe.model
    pooled = features.source == "molecules"
    inputs = "amounts of the molecules" if pooled else f"{view.overview.mz.size:,} channels"
    method = {
        "sparse": f"A linear model was fitted with the {LOSSES[model.loss]} loss under "
        f"{CONSTRAINTS[model.constraint]} constraint",
        "greedy": "A linear model was fitted by greedy least squares" + " with backward steps" * model.backward,
        "spa": "A linear model was fitted by Sparse Proteomics Analysis",
    }[model.method]
    return _sentences(
        f"{method} on the standardized {inputs}"
        + ", weighted by their reliability above the noise" * _weighted(view)
        + ", for each class against the rest" * (len(view.classes) > 2)
        + ".",
        bool(features.prior_weights) and "Prior weights were applied to the m/z ranges in the settings.",
        _expanded(view)
        and "Outlying amounts were winsorized, and each molecule entered both as measured and after removal of "
        "the latent factors that molecules share.",
        f"Its sparsity was fixed in advance ({listed(_fixed(view))})."
        if _fixed(view)
        else f"Its sparsity was tuned by inner cross-validation (up to {view.recipe.validation.inner_folds} folds).",
        _choice(view),
        view.words.calibration,
    )


def _choice(view: View) -> str:
    models, final = view.performance.models, MODELS[view.performance.model]
    if len(models) < 2:
        return f"That model only listed molecules; the scores came from {final}." * (view.performance.model != "sparse")
    rivals = listed([MODELS[kind] for kind in models if kind != "sparse"])
    return (
        f"The same inner folds compared it with {rivals}, and kept the sparsest whose loss was within about one "
        f"standard error of the best. For all subjects that was {final}, as in {models[view.performance.model]} of "
        f"the {sum(models.values())} outer folds."
    )


def _panel(view: View) -> str:
    panel, s = view.analysis.panel, view.recipe.panel
    if panel is None:
        return ""
    count, target = panel.markers["mz"].size, "sensitivity" if s.sensitivity else "specificity"
    return _sentences(
        f"A panel of {counted(count, 'marker')} was fitted by least squares with a weak normal prior, on log₂ amounts"
        + f" relative to the geometric mean of {counted(len(panel.references), 'steady molecule')}"
        * bool(panel.references)
        + ", and calibrated on held-out scores.",
        panel.named > 0 and f"Of its markers, {panel.named} had been chosen outside the cross-validation.",
        panel.named < count
        and f"{'The others' if panel.named else 'Its markers'} were chosen by forward selection, among the sparse "
        "model's molecules where it had enough.",
        bool(share := s.sensitivity or s.specificity) and f"Its cut-off was set for a {target} of {share:g}.",
        "These steps were repeated in every outer fold, with the calibration, the cut-off and any open size taken "
        "from the other folds, and the panel's performance is the mean over the repeats.",
        bool(prevalence := view.recipe.validation.prevalence)
        and f"Predictive values, and the probabilities of new subjects, refer to a prevalence of {prevalence:g}.",
        bool(compared := view.table("comparison"))
        and f"Other methods ({listed(compared['method'][1:].tolist())}) were compared on the same folds, with "
        "intervals for the paired differences from a bootstrap of the subjects.",
    )


def _weighted(view: View) -> bool:
    return view.profile and view.recipe.features.standardization == "weighted"


def _expanded(view: View) -> bool:
    features = view.recipe.features
    return features.source == "molecules" and features.shared_factors and view.recipe.model.density != "ridge"


def _leakage(view: View) -> str:
    once = [
        "m/z grid" * view.profile,
        "mass reference" * view.recipe.preprocess.align,
        "peak dictionary",
        "noise weights" * _weighted(view),
    ]
    refitted = [
        "standardization",
        "shared factors" * _expanded(view),
        "selection",
        "tuning" * (not _fixed(view)),
        "calibration" * bool(view.words.calibration),
    ]
    once = list(filter(None, once))
    return _sentences(
        f"The {listed(once)} {'were' if len(once) > 1 else 'was'} learned once from the whole cohort, without "
        f"labels; {listed(list(filter(None, refitted)))} were refitted inside every fold.",
        view.binary
        and "So was the threshold on the model's score: it lay where that fold's calibrated probability "
        "equalled the positive class's share of its training subjects. Probabilities were moved to the whole "
        f"study's class shares before pooling, which puts the threshold at {significant(view.performance.threshold)}.",
    )


def _validation(view: View) -> str:
    covariates = view.recipe.study.covariates
    done, planned = view.performance.test.null.size, view.recipe.validation.permutations
    return _sentences(
        f"Performance was estimated by stratified, nested {view.performance.folds}-fold cross-validation with "
        f"{counted(len(view.performance.repeats), 'repeat')}, from each subject's mean held-out score.",
        _leakage(view),
        _adjustment(view),
        f"The 95% interval of the {view.measure} allows for the dependence between folds (variance inflated "
        f"{significant(view.performance.test.inflation)}-fold, as estimated from the permutations)"
        + " and for the variance between repeats" * (len(view.performance.repeats) > 1)
        + ".",
        f"Significance was tested with {done:,} permutations of the labels{_strata(view)}"
        + f" (of {planned:,} planned; the test stopped once p was clearly large)" * (done < planned)
        + ". Each repeated the splitting, standardization, selection and fitting; the statistic "
        + (
            "was the held-out correlation of the outcome with the score of an untuned ridge regression"
            if view.performance.tested_by_ridge
            else "was the best held-out correlation of score and outcome along an untuned path of models"
            + ", for which the shared factors were estimated once, without labels" * _expanded(view)
        )
        + ".",
        bool(view.performance.covariates)
        and f"Models of the covariates ({listed(list(covariates))}), alone and with the spectra, were compared on "
        "the same folds.",
    )


def _markers(view: View) -> str:
    markers = view.recipe.markers
    factors = markers.shared_factors and view.markers.shared_factors
    return _sentences(
        "Apart from the classifier, each molecule was tested for association with the outcome"
        + ", allowing for unequal variances, which were moderated across molecules"
        + f", both plainly and after removing {counted(view.markers.shared_factors, 'shared factor')}" * bool(factors)
        + f", against a null distribution pooled over molecules from up to {markers.permutations:,} permutations"
        f"{_strata(view)}.",
        "Evidence that a stronger neighbouring peak could explain was discounted.",
        "The q-values come from Benjamini and Hochberg's procedure with a safety margin; a molecule counted as "
        f"supported at q ≤ {markers.q_threshold:g}, unless the study was too small or confounded.",
        "Effect sizes are least-squares estimates, with 95% intervals that are not corrected for selection.",
        f"Stability is the share of {view.recipe.validation.subsamples:,} random halves of the "
        "subjects in which the model selected the molecule.",
        bool(view.markers.annotations)
        and f"Possible identities were matched by {'monoisotopic' if markers.monoisotopic else 'average'} "
        f"mass within {markers.tolerance_ppm:g} ppm, and were not confirmed.",
    )


def methods_paragraphs(view: View) -> list[str]:
    """Plain text."""
    parts = _sentences(_study(view), _preprocessing(view)), _sentences(_model(view), _validation(view))
    return list(filter(None, (*parts, _panel(view), _markers(view))))
