"""One interface over in-memory, streamed and Dask data."""

from steadfit.rows.base import Rows
from steadfit.rows.chunk import Chunk
from steadfit.rows.local import ArrayRows, StreamRows
from steadfit.rows.sample import Sample, draw_sample
from steadfit.rows.threads import quiet_blas

__all__ = ["ArrayRows", "Chunk", "Rows", "Sample", "StreamRows", "draw_sample", "quiet_blas"]
