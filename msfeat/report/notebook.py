"""A result in a few lines of HTML."""

from html import escape

from msfeat.report.view import View
from msfeat.report.words import counted, interval, number, probability

SHOWN_CANDIDATES, SHOWN_WARNINGS = 10, 10


def _row(cells: list[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _supported_table(view: View) -> str:
    rows = [
        _row([number(c["mz"], 1), c["higher_in"], number(c["log2_fold_change"]), probability(c["q_value"])])
        for c in view.molecule_candidates[:SHOWN_CANDIDATES]
        if c["supported"]
    ]
    head = _row(["m/z", "Higher in", view.effect_name, "q-value"], "th")
    return f"<table>{head}{''.join(rows)}</table>" if rows else ""


def fragment(view: View) -> str:
    s, name = view.summary, view.summary["measure"]
    performance = f"{view.measure} {number(s[name])} (95% interval {interval(s[name + '_low'], s[name + '_high'])})"
    lines = [
        s["reason"],
        f"{view.verdict.caution}. {performance}." if view.verdict.caution else f"Held-out {performance}.",
        *(f"Warning: {warning}" for warning in s["warnings"][:SHOWN_WARNINGS]),
        f"{counted(s['subjects'], 'subject')}, {counted(s['supported'], 'supported candidate')}.",
    ]
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines)
    return f"<div><p><b>{escape(view.verdict.headline)}</b></p>{paragraphs}{_supported_table(view)}</div>"
