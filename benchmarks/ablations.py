"""Ways to switch off one stage of the default estimator. Each is a context manager."""

from unittest.mock import patch

import numpy as np

from steadfit.core import clusters, s_estimate
from steadfit.fitting import least_squares, mean, screen
from steadfit.fitting.pilot import columns, gate, m_step, search


def _keep_all_rows(X, gross, described, evidence):
    return clusters.Filtered(~gross, [], [])


def _no_valley(counts, *rest, **options):
    return np.full(len(counts), np.inf)


def _only_unsquarable(deviation, scale, *rest):
    return np.where(scale > 0, columns.ALWAYS_FAR * scale, np.inf)


ABLATIONS = {
    "Gross cells, short of 10,000 scales": patch.object(columns, "_reach", _only_unsquarable),
    "Spectral filter": patch.object(search, "filter_inputs", _keep_all_rows),
    "Judging clusters as a whole": patch.object(gate, "_judge", lambda *_: None),
    "Fill-in codes": patch.object(gate, "response_codes", lambda *_: []),
    "Elemental starts": patch.object(s_estimate, "elemental_start", lambda *_: []),
    "One-sided starts": patch.object(s_estimate, "one_sided_starts", lambda *_: []),
    "M-step short of a hump": patch.object(m_step, "first_valley", _no_valley),
    "Screen": patch.object(screen, "first_valley", _no_valley),
    "Screen's influence cut": patch.object(screen.Screen, "influence", lambda _, X, size: size),
    "The paper's descent (always one block)": patch.object(mean, "_fewest_blocks", lambda *_: 1),
    "Shrinkage toward the pilot": patch.object(least_squares, "kept_shares", lambda *_: (1.0, 1.0)),
}
