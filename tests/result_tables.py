"""Small tables with known coefficients, and stand-ins for what is slow or not under test."""

import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

TRUTH = {"Intercept": 1.0, "x": 2.0, "z": -1.0, "g[T.b]": 0.5, "g[T.c]": -0.5}


def table(n=400, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": rng.normal(10, 2, n),
            "z": rng.uniform(1, 5, n),
            "g": rng.choice(["a", "b", "c"], n),
            "h": rng.choice(["u", "v"], n),
            "shop": rng.integers(0, 30, n),
            "w": rng.integers(1, 4, n),
        }
    )
    effect = frame["g"].map({"a": 0, "b": 0.5, "c": -0.5})
    return frame.assign(y=1 + 2 * frame["x"] - frame["z"] + effect + rng.standard_normal(n))


@dataclass
class Batches:
    """A frame that offers itself as a file's reader does."""

    frame: pd.DataFrame
    size: int
    readings: int = 0
    notes = ("A note from the reader.",)

    @property
    def columns(self):
        return list(self.frame.columns)

    def unit(self, name):
        return ""

    def read_cluster_as_labels(self, cluster, other_uses):
        """The frame's columns are typed already."""

    def batches(self, columns=None):
        self.readings += 1
        for start in range(0, len(self.frame), self.size):
            yield self.frame.iloc[start : start + self.size][columns or self.columns]


def run_capped(code, gigabytes=2.0, seconds=20):
    """What `code` prints in a new process whose address space and processor time are capped."""
    caps = (
        f"import resource; resource.setrlimit(resource.RLIMIT_AS, ({int(gigabytes * 2**30)},) * 2); "
        f"resource.setrlimit(resource.RLIMIT_CPU, ({seconds},) * 2)\n"
    )
    # Thread pools and allocators reserve address space by the core, which the cap would count.
    quiet = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    done = subprocess.run(
        [sys.executable, "-c", caps + code],
        capture_output=True,
        text=True,
        env=os.environ | quiet,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
