"""Fill the templates."""

import os
import re
from base64 import b64encode
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined

from msfeat.report import words
from msfeat.report.cards import cards_data
from msfeat.report.methods import MODELS, methods_paragraphs
from msfeat.report.style import MAX_PANELS
from msfeat.report.trail import SECTIONS, Trail
from msfeat.report.view import View
from msfeat.report.zoom import choices, overlays, spectra_data
from msfeat.tables import TableRow, records, take

TEMPLATES = Path(__file__).with_name("templates")
# Compiled templates are kept beside the compiled modules, where that is allowed.
COMPILED = Path(__file__).with_name("__pycache__")
SCRIPTS = ("tables.js", "plots.js", "spectra.js", "cards.js", "report.js")
# The page says where a list was cut.
MAX_CANDIDATES, MAX_EXCLUDED, MAX_LISTED = 1500, 1000, 40
PIXELS_PER_POINT = 1.75
FILTERS = (
    "counted",
    "flag_name",
    "interval",
    "known",
    "listed",
    "number",
    "percent",
    "probability",
    "short",
    "significant",
)


@cache
def template_environment() -> Environment:
    keeps = COMPILED.is_dir() and os.access(COMPILED, os.W_OK)
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,
        bytecode_cache=FileSystemBytecodeCache(str(COMPILED)) if keeps else None,
    )
    environment.filters |= {name: getattr(words, name) for name in FILTERS}
    environment.globals |= {"source": source, "Trail": Trail}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def source(*names: str) -> str:
    """The text of style sheets or scripts."""
    return "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)


def as_image(svg: bytes) -> dict[str, Any]:
    """As the source of an <img>, a figure's IDs and styles cannot reach the page or another figure."""
    width, height = (round(PIXELS_PER_POINT * float(size)) for size in re.findall(rb'"([\d.]+)pt"', svg[:600]))
    return {
        "source": "data:image/svg+xml;base64," + b64encode(svg).decode(),
        "width": width,
        "height": height,
    }


def _candidates(view: View) -> list[TableRow]:
    """The table's rows, each with its flags and ions as lists, and its possible identities."""
    rows = records(view.table("candidates"), MAX_CANDIDATES)
    for row in rows:
        row |= {name: list(filter(None, row[name].split(";"))) for name in ("flags", "ions")}
        row |= {"known_as": row.get("known_as", ""), "matches": view.annotations.get(row["molecule"], [])}
    return rows


def _flags(candidates: list[TableRow]) -> dict[str, str]:
    """The meaning of each flag that occurs."""
    raised = {flag for row in candidates for flag in row["flags"]}
    return {name: text for name, text in words.FLAGS.items() if any(flag.startswith(name) for flag in raised)}


def confusion_counts(view: View) -> list[list[int]]:
    table = view.table("confusion")
    return table["subjects"].reshape(len(view.groups), -1).tolist() if table else []


def _tables(view: View) -> dict[str, Any]:
    qc, molecules = view.tables["qc"], view.tables["molecules"]
    candidates = _candidates(view)
    return {
        "candidates": candidates,
        "candidate_count": len(view.table("candidates").get("rank", ())),
        "flags": _flags(candidates),
        "decimals": view.markers.decimals,
        "weighed": "mass" in molecules,
        "targets": records(view.table("targets"), MAX_CANDIDATES),
        "calibrants": records(view.table("calibrants"), MAX_CANDIDATES),
        "selected_count": int(molecules["selected"].sum()),
        "panel": molecules["mz"][molecules["in_panel"]].tolist(),
        "panel_supported": int((molecules["in_panel"] & molecules["supported"]).sum()),
        "measures": records(view.table("measures")),
        "comparison": records(view.table("comparison")),
        "confusion": confusion_counts(view),
        "audit": view.analysis.findings,
        "batches": records(view.table("batches")),
        "flow": records(view.table("flow")),
        "file_count": np.unique(qc["file"]).size,
        "listed_spectra": qc["file"].size,
        "excluded": records(take(qc, qc["excluded"]), MAX_EXCLUDED),
        "read_spectra": int((qc["points"] > 0).sum()),
    }


def _trail(view: View) -> Trail:
    qc = view.overview.qc
    has = {"cohorts": False, "calibrants": view.table("calibrants"), "excluded": qc["excluded"].any()}
    sections = {name for name in SECTIONS if (has | {"volcano": view.has_volcano}).get(name, True)}
    return Trail(view.analysis.notes, qc, sections, view.exhibits, view.decimals)


def page_around(view: View) -> Callable[[dict[str, bytes]], bytes]:
    """The page, given its SVG figures, which are needed last. It draws cards by itself."""
    trail = _trail(view)
    data = cards_data(view, trail)
    data |= spectra_data(view, trail, [window for one in data["molecules"] for window in one["windows"]])
    render = partial(
        template_environment().get_template("report.html.j2").render,
        _tables(view),
        view=view,
        trail=trail,
        main=view.analysis.headline,
        measure_words=words.MEASURES,
        model_words=MODELS,
        methods=methods_paragraphs(view),
        max_listed=MAX_LISTED,
        max_panels=MAX_PANELS,
        choices=choices(view, trail),
        overlays=overlays(trail),
        data=data,
        data_json=template_environment().call_filter("tojson", data),
        style=source("report.css"),
        script=source(*SCRIPTS),
    )

    def with_figures(figures: dict[str, bytes]) -> bytes:
        images = {name: as_image(svg) for name, svg in figures.items() if name not in view.cards}
        return render(images=images).encode(errors="replace")

    return with_figures
