"""The verdict of a run, and its reasons."""

import json

import numpy as np

from msfeat.study.design import Design
from msfeat.validation.audit import Audit
from msfeat.validation.findings import Verdict

SIGNAL_P = 0.05


def design_verdict(audit: Audit) -> Verdict | None:
    """`too_small` or `confounded`, if the design alone rules a finding out."""
    design = audit.design
    if lack := design.outcome.shortfall(design.y):
        return Verdict("too_small", f"The study has only {lack} to tell a marker from chance.")
    if not audit.culprits:
        return None
    names = [culprit.name for culprit in audit.culprits]
    remedies = " ".join(dict.fromkeys(culprit.remedy for culprit in audit.culprits))
    key = json.dumps([*audit.exempted, *names], ensure_ascii=False)
    return Verdict(
        "confounded",
        f"The outcome follows the {' and the '.join(names)} so closely that too little is left to compare, and any "
        f"difference may come from there. {remedies} If you know that this has no effect on the spectra, "
        f"study.exempt = {key} in a recipe analyses the study all the same.",
    )


def permutation_verdict(design: Design, p_value: float, headline: float = np.inf) -> Verdict:
    """`signal` or `no_signal`, from the permutation test and the cross-validated `headline` measure."""
    alike = " and ".join(design.adjustment.names)
    among = " within pairs" if design.pair is not None else f" among subjects of like {alike}" * bool(alike)
    chance = f"than with the labels shuffled{among} (p = {p_value:.2g})."
    if p_value <= SIGNAL_P and headline <= design.outcome.chance:
        return Verdict(
            "no_signal",
            f"Some model did better {chance} But the one that cross-validation chose does no better than chance. "
            "A small effect is not ruled out.",
        )
    if p_value <= SIGNAL_P:
        return Verdict("signal", f"The spectra predict the outcome of held-out subjects better {chance}")
    return Verdict(
        "no_signal", f"The spectra predict held-out subjects no better {chance} A small effect is not ruled out."
    )
