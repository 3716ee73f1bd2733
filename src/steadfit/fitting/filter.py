"""Set aside, for now, the rows of a sample whose inputs are unusual."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from steadfit.core.clusters import Cluster, Filtered, find_clusters
from steadfit.fitting.columns import Columns, has_gross_cell, redescribe
from steadfit.rows import Chunk


def filter_inputs(sample: Chunk, columns: Columns, evidence: float) -> tuple[Filtered, Columns]:
    """Run the spectral filter on the continuous columns, and state its findings in the table's own terms.

    A cluster's values can make a dummy's real 1s look gross, so discrete columns are described again.
    """
    used = columns.continuous
    centre, scale = columns.centre[used], columns.scale[used]
    core = ~has_gross_cell(sample.X, replace(columns, reach=np.where(used, columns.reach, np.inf)))
    X = sample.X.T[used].compress(core, axis=1)
    found = find_clusters((X - centre[:, None]) / scale[:, None], evidence)
    core[core] = found.core
    if found.clusters and not used.all():
        columns = redescribe(columns, ~used, sample.X[core], evidence)

    def unstandardised(cluster: Cluster) -> Cluster:
        matrix = np.zeros((len(cluster.shift), len(used)))
        matrix[:, used] = cluster.matrix / scale
        return Cluster(matrix, cluster.shift - matrix[:, used] @ centre)

    return Filtered(core, [*map(unstandardised, found.clusters)]), columns
