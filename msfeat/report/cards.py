"""What the page holds of each molecule, once. templates/cards.js draws a card from it when one is asked for."""

from typing import Any

import numpy as np

from msfeat.arrays import Ints
from msfeat.report.packing import stepped
from msfeat.report.trail import Trail
from msfeat.report.view import View
from msfeat.report.words import FLAGS, flag_name, interval, known, listed, number, percent, probability, significant
from msfeat.tables import TableRow, take

MAX_MOLECULES = 2500
# Subjects x molecules: 5 MB in the page. Beyond it, only some of the subjects are drawn.
MAX_AMOUNTS = 3_750_000
MAX_JOINED_SUBJECTS = 500
MATCHES_PER_CARD = 3
SHOWN_IONS, SHOWN_BATCHES = 6, 8
# How far a window reaches on each side of its ions, in peak widths.
REACH = 2.5
DASHES = {"-": "none", "--": "6 3", ":": "2 2", "-.": "6 2 2 2"}


def ion_windows(ions: list[TableRow]) -> list[tuple[float, float, float]]:
    """The m/z ranges around the first ions, joined where they meet, each with its peak width."""
    windows: list[tuple[float, float, float]] = []
    for ion in sorted(ions[:SHOWN_IONS], key=lambda ion: ion["mz"]):
        width = ion["mz_high"] - ion["mz_low"]
        low, high = ion["mz"] - REACH * width, ion["mz"] + REACH * width
        if windows and low < windows[-1][1]:
            low, end, width = windows.pop()
            high = max(high, end)
        windows.append((low, high, width))
    return windows


def batch_rows(view: View, candidate: TableRow) -> list[TableRow]:
    """The largest batches, by name."""
    rows = view.batch_effects.get(candidate["molecule"], [])
    return sorted(sorted(rows, key=lambda row: -row["subjects"])[:SHOWN_BATCHES], key=lambda row: row["batch"])


def _with_interval(row: TableRow, name: str) -> str:
    return number(row[name]) + f" ({interval(row[f'{name}_low'], row[f'{name}_high'])})" * known(row[f"{name}_low"])


def _effect(view: View, row: TableRow) -> str:
    change, direction = row["log2_fold_change"], view.direction(row, 80)
    text = f"{direction[:1].upper()}{direction[1:]}: {view.effect_name.lower()} "
    text += _with_interval(row, "log2_fold_change")
    if not view.logged and known(change):
        text += f", a factor of {number(2 ** abs(change))}"
    text += view.words.per_unit + (f", within {kind}." if (kind := row.get("tested_in")) else ".")
    text += " The dots are its subjects; the mean spectra are those of all." * bool(kind and view.profile)
    if known(row.get("adjusted_log2_fold_change")):
        adjusted = _with_interval(row, "adjusted_log2_fold_change")
        text += f" The evidence comes from allowing for variation that molecules share; the effect is then {adjusted}."
    if "hazard_ratio" in row:
        unit = "per unit" if view.logged else "for twice the amount"
        text += f" Hazard ratio {_with_interval(row, 'hazard_ratio')} {unit}."
    return text


def _text(view: View, row: TableRow) -> str:
    parts = [f"q-value {probability(row['q_value'])}", f"stability {percent(row['stability'])}"]
    parts += [f"AUC alone {number(row.get('auc'))}"] * known(row.get("auc"))
    parts += ["not selected by the classifier"] * (not row["selected"])
    parts += [f"variation between replicates (CV) {percent(row['replicate_cv'])}"] * known(row["replicate_cv"])
    text = f"{_effect(view, row)} {'; '.join(parts)}."
    if known(row.get("mass")):
        charges = [f"{abs(int(z))}{'+' if int(z) > 0 else '−'}" for z in row["charges"].split(";") if z]
        error = significant(row["mass"] * row["mass_error_ppm"] / 1e6)
        text += f" Mass {number(row['mass'], view.decimals)} ± {error} Da, seen as {listed(charges)}."
    return text


def _matches(view: View, row: TableRow) -> str:
    found = view.annotations.get(row["molecule"])
    if not found:
        return ""
    named = [
        f"{one['identity']} ({'unmodified' if one['modification'] == 'none' else one['modification']}, "
        f"{abs(one['charge'])}{'+' if one['charge'] > 0 else '−'}, error {number(one['error_ppm'], 0)} ppm)"
        for one in found[:MATCHES_PER_CARD]
    ]
    more = f"; and {len(found) - len(named)} more" * (len(found) > len(named))
    return f"{'; '.join(named)}{more}. Chance alone would give {significant(found[0]['chance_matches'])} matches here."


def _flags(view: View, row: TableRow) -> list[tuple[str, str, float | None]]:
    """Each flag's name and meaning, and the m/z that it cites."""
    handling = "sample handling", "How a sample is drawn, clotted or stored can change it; see the warnings.", None
    found: list[tuple[str, str, float | None]] = [handling] if row["mz"] in view.doubted else []
    for flag in filter(None, row["flags"].split(";")):
        kind, source = next((name for name in FLAGS if flag.startswith(name)), flag), row.get("shadow_of")
        cites = kind == "shadow_of" and known(source)
        found.append((flag_name(kind if cites else flag), FLAGS.get(kind, ""), source if cites else None))
    return found


def _rounded(*values: float) -> list[float | None]:
    return [round(value, 4) if known(value) else None for value in values]


def _effects(view: View, row: TableRow) -> list[list[Any]]:
    batches = [
        [f"{one['batch']} (n = {one['subjects']})", *_rounded(one["log2_fold_change"], one["low"], one["high"])]
        for one in batch_rows(view, row)
    ]
    overall = ["Overall", *_rounded(*(row[f"log2_fold_change{end}"] for end in ("", "_low", "_high")))]
    return batches and [*batches, overall]


def _standing(view: View, row: TableRow) -> str:
    if row["supported"]:
        return "Supported"
    return "Reference of the panel" if row["molecule"] in view.references else "Not a discovery"


def _molecule(view: View, row: TableRow, subjects: Ints) -> dict[str, Any]:
    ions, amounts = view.ions(row), view.amounts.get(row["molecule"])
    return {name: row[name] for name in ("rank", "supported", "selected")} | {
        "mz": round(row["mz"], 4),
        "standing": _standing(view, row),
        "known": row.get("known_as", ""),
        "text": _text(view, row),
        "flags": _flags(view, row),
        "matches": _matches(view, row),
        "ions": [
            {
                "mz": round(ion["mz"], 4),
                "width": round(ion["mz_high"] - ion["mz_low"], 4),
                "form": ion["form"].partition(" of ")[0],
                "height": float(f"{ion['height']:.3g}"),
            }
            for ion in ions
        ],
        "windows": [_rounded(low, high) for low, high, _ in ion_windows(ions)] if view.profile else [],
        "amounts": None if amounts is None else stepped(amounts[subjects], bits=8),
        "kind": row.get("tested_in", ""),
        "effects": _effects(view, row),
        "volcano": _rounded(row["log2_fold_change"], -float(np.log10(max(row["p_value"], 1e-300)))),
    }


def _subjects(view: View, trail: Trail, shown: Ints) -> dict[str, Any]:
    table = take(view.overview.subjects, shown)
    return {
        "name": table["subject"].tolist(),
        "group": table["group"].tolist(),
        "kind": view.overview.kinds[shown].tolist() if any(view.markers.molecules.get("tested_in", ())) else [],
        "y": table["y"].tolist() if view.words.ordered else [],
        "pair": table["pair"].tolist() if view.counts.paired and shown.size <= MAX_JOINED_SUBJECTS else [],
        "shown": [int(name in trail.rows_of) for name in table["subject"].tolist()],
    }


def cards_data(view: View, trail: Trail) -> dict[str, Any]:
    rows, count = view.molecules[:MAX_MOLECULES], view.overview.subjects["subject"].size
    most = MAX_AMOUNTS // max(min(len(view.amounts), len(rows)), 1)
    shown, values = np.linspace(0, count - 1, min(count, most)).astype(int), view.exhibits.nuisance_values
    return {
        "caution": view.verdict.caution,
        "decimals": view.decimals,
        "logged": view.logged,
        "ordered": view.words.ordered,
        "outcome": view.words.outcome,
        "effect": view.effect_name,
        "amount": view.amount_name,
        "groups": [
            {"name": name, "colour": look["color"], "dash": DASHES[look["linestyle"]]}
            for name, look in zip(view.groups, view.looks, strict=True)
        ],
        "subjects": _subjects(view, trail, shown),
        "molecules": [_molecule(view, row, shown) for row in rows],
        "nuisances": {name: stepped(values[name][shown]) for name in trail.nuisances if name in values},
    }
