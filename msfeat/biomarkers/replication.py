"""Whether the markers of one study show again in another."""

import numpy as np

from msfeat.arrays import Floats, Ints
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


def replication_table(
    listed: Columns, molecule: Ints, effects: Effects, p: Floats, outcome: Outcome, valid: bool
) -> Columns:
    """A row for each molecule that the discovery `listed`.

    `molecule` is its place in `effects` and `p`, which are of the new subjects. A study that is not `valid`
    replicates nothing.
    """
    target = _targets(listed, outcome)
    change, low, high = (values[target, molecule] for values in (effects.estimate, effects.low, effects.high))
    q = benjamini_hochberg(p[molecule])
    same_side = np.where(listed[EFFECT[0]] > 0, low > 0, high < 0)
    return as_columns(
        {
            **{name: listed[name] for name in ("mz", "molecule", "higher_in")},
            **{f"discovery_{name}": listed[name] for name in (*EFFECT, "q_value", "supported")},
            **dict(zip(EFFECT, (change, low, high), strict=True)),
            "p_value": p[molecule],
            "q_value": q,
            "replicated": same_side & (q <= REPLICATION_Q) & valid,
        }
    )
