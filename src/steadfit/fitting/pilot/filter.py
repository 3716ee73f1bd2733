"""Set aside, for now, the rows of a sample whose inputs are unusual."""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.clusters import Cluster, Filtered, find_clusters
from steadfit.fitting.pilot.columns import SQUARABLE, Columns


def filter_inputs(X: Array, gross: Mask, columns: Columns, evidence: float) -> Filtered:
    """Run the spectral filter on the continuous columns, and state its findings in the table's own terms."""
    used = columns.continuous
    centre, scale = columns.centre[used], columns.scale[used]
    core = ~gross
    X = X.T[used].compress(core, axis=1)
    found = find_clusters(np.clip((X - centre[:, None]) / scale[:, None], -SQUARABLE, SQUARABLE), evidence)
    core[core] = found.core

    def unstandardised(cluster: Cluster) -> Cluster:
        matrix = np.zeros((len(cluster.shift), len(used)))
        matrix[:, used] = cluster.matrix / scale
        return Cluster(matrix, cluster.shift - matrix[:, used] @ centre)

    return Filtered(core, [*map(unstandardised, found.clusters)], [*map(unstandardised, found.tails)])
