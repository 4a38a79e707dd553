"""Whether the markers of one study show again in another."""

import numpy as np

from msfeat.arrays import Ints
from msfeat.biomarkers.discovery import benjamini_hochberg
from msfeat.biomarkers.effects import Effects
from msfeat.outcomes.base import Outcome
from msfeat.tables import Columns, as_columns

# Of two-sided tests, of which only one side counts. So an absent marker passes at most half as often.
REPLICATION_Q = 0.05
EFFECT = ("log2_fold_change", "log2_fold_change_low", "log2_fold_change_high")


def _targets(listed: Columns, outcome: Outcome) -> Ints:
    """The target to which each listed effect refers."""
    change, count = listed[EFFECT[0]], len(outcome.target_names)
    each = [outcome.higher_in(change, np.full(change.size, target)) for target in range(count)]
    return np.argmax(np.array(each, str) == listed["higher_in"], axis=0)


def effect_table(listed: Columns, molecule: Ints, effects: Effects, outcome: Outcome) -> Columns:
    """The new subjects' `effects` of what the discovery `listed`. `molecule` is each row's place among them."""
    own = _targets(listed, outcome), molecule
    return dict(zip(EFFECT, (effects.estimate[own], effects.low[own], effects.high[own]), strict=True))


def replication_table(listed: Columns, found: Columns, valid: bool) -> Columns:
    """A row for each molecule that the discovery `listed`, with what was `found` of it in the new subjects.

    A study that is not `valid` replicates nothing.
    """
    p = found["p_value"]
    q, tested = np.full(p.size, np.nan), np.isfinite(p)
    q[tested] = benjamini_hochberg(p[tested])
    same_side = np.where(listed[EFFECT[0]] > 0, found[EFFECT[1]] > 0, found[EFFECT[2]] < 0)
    return as_columns(
        {
            **{name: listed[name] for name in ("mz", "molecule", "higher_in")},
            **{f"discovery_{name}": listed[name] for name in (*EFFECT, "q_value", "supported")},
            **{name: found[name] for name in (*EFFECT, "p_value")},
            "q_value": q,
            "replicated": same_side & (q <= REPLICATION_Q) & valid,
            **found,
            "tested_in": listed["tested_in"],
        }
    )
