"""What the trials come to: a row for each kind, the totals as docs/nuisances.md gives them, and what misses its aim."""

import numpy as np
import pandas as pd
from scipy.stats import binom, t

MAX_SIGNAL, MAX_SUPPORTED, MAX_FALSE_SHARE, LEAST_FOUND = 0.05, 0.1, 0.1, 0.8
# A kind that just meets an aim is flagged this often, so of thirty kinds about one will be. Try it on fresh seeds.
CHANCE = 0.025
# Fewer studies with markers do not show how much they vary.
MIN_MARKED = 5


def _sides(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The studies without a marker; those with markers and overlap; and those with an independent nuisance."""
    marked = rows.assign(share=rows.false / (rows.false + rows.found).clip(1)).query("markers > 0")
    return rows.query("markers == 0"), marked.query("strength == 'overlap'"), marked.query("strength == 'independent'")


def summary(rows: pd.DataFrame) -> dict[str, float]:
    null, overlap, independent = _sides(rows)
    return {
        "studies": len(null),
        "signal": (null.verdict == "signal").sum(),
        "supported": (null.false > 0).sum(),
        "confounded": (null.verdict == "confounded").sum(),
        "stopped": (null.verdict == "stopped").sum(),
        "found": overlap.found.mean(),
        "if independent": independent.found.mean(),
        "false share": overlap.share.mean(),
        "share if independent": independent.share.mean(),
    }


def missed_aims(rows: pd.DataFrame) -> list[str]:
    """The aims that these studies miss beyond sampling error."""
    (null, overlap, independent), own = _sides(rows), summary(rows)
    found_error = np.hypot(overlap.found.sem(), LEAST_FOUND * independent.found.sem())
    errors = t.isf(CHANCE, len(overlap) - 1) if len(overlap) >= MIN_MARKED else np.nan
    missed = {
        "signal": binom.sf(own["signal"] - 1, len(null), MAX_SIGNAL) < CHANCE,
        "supported": binom.sf(own["supported"] - 1, len(null), MAX_SUPPORTED) < CHANCE,
        "found": own["found"] + errors * found_error < LEAST_FOUND * own["if independent"],
        "false share": own["false share"] - errors * overlap.share.sem() > MAX_FALSE_SHARE,
    }
    return [aim for aim, beyond in missed.items() if beyond]


def _totals(rows: pd.DataFrame, kinds: pd.DataFrame) -> list[str]:
    (null, overlap, _), total, lines = _sides(rows), summary(rows), []
    if len(null):
        for name, label, aim in (("signal", "`signal`", "5%"), ("supported", "any supported molecule", "10%")):
            worst = f"{kinds[name].max():.0f} of {kinds.studies.max():.0f}"
            share = f"{total[name]} of {len(null):,} ({total[name] / len(null):.1%})"
            lines.append(f"| No marker: {label} | At most {aim} | {share} | {worst} |")
        lines.append(f"| No marker: `confounded` | Where too little is left | {total['confounded']} | |")
    if len(overlap):
        ratio, least = total["found"] / total["if independent"], (kinds.found / kinds["if independent"]).min()
        found = f"{ratio:.0%} ({total['found']:.2f} against {total['if independent']:.2f})"
        lines.append(f"| Markers: found, of those if independent | At least 80% | {found} | {least:.0%} |")
        shares = f"{total['false share']:.2f} | {kinds['false share'].max():.2f}"
        lines.append(f"| Markers: false share | At most 0.10 | {shares} |")
    return ["| Figure | Aim | All kinds | The worst kind |", "|---|---|---|---|", *lines]


def report(rows: pd.DataFrame) -> str:
    groups = dict([*rows.groupby("trap", sort=False), ("all", rows)])
    table = pd.DataFrame({name: summary(own) for name, own in groups.items()}).T
    flags = [f"{name} ({', '.join(aims)})" for name, own in groups.items() if (aims := missed_aims(own))]
    each = table.round(2).to_string(float_format="{:g}".format)
    last = f"Beyond sampling error: {'; '.join(flags) or 'none'}."
    return "\n".join([each, "", *_totals(rows, table.drop("all")), "", last])
