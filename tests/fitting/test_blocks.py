"""Blocks of a table: their assignment, their sums, and the descent on them."""

import tracemalloc

import numpy as np
import pytest

from steadfit.core.plane import Plane
from steadfit.core.whitening import whiten
from steadfit.fitting.options import Options
from steadfit.fitting.paper import blocks
from steadfit.fitting.paper.block_count import candidate_block_counts, theorem_block_count
from steadfit.fitting.paper.descent import descend_from
from steadfit.fitting.paper.sigma import known_whitening, trimmed_whitening
from steadfit.fitting.paper.tally import block_of
from steadfit.rows import ArrayRows, Chunk, StreamRows, quiet_blas


def table(n, d=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) + 1000
    return Chunk(X, X.sum(1) + rng.normal(size=n), rng.integers(0, 4, n).astype(float))


def frame_of(chunk):
    return blocks.Frame(whiten(chunk.X, True), Plane(np.zeros(chunk.X.shape[1]), 3000.0))


def streamed(chunk, size):
    return StreamRows(lambda: (chunk.select(slice(i, i + size)) for i in range(0, len(chunk), size)))


def test_blocks_are_equal_and_break_up_periodic_rows():
    block = block_of(np.arange(10_000), 50, seed=3)
    assert set(np.bincount(block)) == {200}
    assert np.bincount(block[::50]).max() < 15
    assert block_of(np.arange(777, 999), 50, seed=3).tolist() == block[777:999].tolist()
    assert (block_of(np.arange(10_000), 50, seed=4) != block).mean() > 0.9


@pytest.mark.parametrize("n_cells", [1, 7, 300])
@pytest.mark.parametrize("batch", [97, 5000])
def test_moments_do_not_depend_on_the_chunks(n_cells, batch):
    chunk = table(5000)
    frame, block = frame_of(chunk), block_of(np.arange(5000), n_cells, 1)
    V = np.c_[frame.whitening(chunk.X).T, chunk.y - 3000, np.ones(5000)]
    expected = [(V.T * chunk.weight * (block == k)) @ V for k in range(n_cells)]
    np.testing.assert_allclose(
        blocks.cell_moments(streamed(chunk, batch), frame, n_cells, 1), expected, atol=1e-7
    )


def test_a_pass_for_each_step_gives_the_block_means(monkeypatch):
    monkeypatch.setattr(blocks, "MOST_HELD", 0)
    chunk = table(600)
    frame, block = frame_of(chunk), block_of(np.arange(600), 300, 5)
    b, u = np.random.default_rng(1).normal(size=(2, 4))
    vectors = blocks.make_blocks(streamed(chunk, 70), frame, 300, 0)(b, 5)
    z, shares = frame.whitening(chunk.X).T, [chunk.weight * (block == k) for k in range(300)]
    shares = np.array([share / share.sum() for share in shares if share.any()])
    np.testing.assert_allclose(vectors.Z, shares * (chunk.y - 3000 - z @ b) @ z, atol=1e-8)
    np.testing.assert_allclose(vectors.curvature(u, np.array([3, 200])), shares[[3, 200]] @ (z @ u) ** 2)


def test_steps_read_no_rows_and_hold_few():
    batch, reads = table(10_000, 8), []

    def read():
        reads.append(1)
        return [batch] * 100

    rows, frame = StreamRows(read), frame_of(batch)
    reads.clear()
    tracemalloc.start()
    end = descend_from(rows, frame.start, frame.whitening, None, 40, Options())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert end.status.converged
    assert len(reads) == 1
    assert peak < 50 * batch.X.nbytes


@pytest.mark.parametrize(("n_blocks", "tolerance"), [(1, 1e-8), (10, 0.05), (400, 0.08)])
def test_descent_on_the_kept_rows_is_near_their_least_squares(n_blocks, tolerance):
    chunk = table(4000)
    frame, root = frame_of(chunk), np.sqrt(chunk.weight[2400:])
    chunk.y[:2400] = chunk.X[:2400, 0] = 1e300
    A = np.c_[np.ones(1600), chunk.X[2400:]]
    expected = np.linalg.lstsq(A * root[:, None], chunk.y[2400:] * root)[0]
    end = descend_from(
        ArrayRows(chunk), frame.start, frame.whitening, lambda c: c.y < 1e9, n_blocks, Options()
    )
    assert end.status.converged
    assert end.plane.coef == pytest.approx(expected[1:], abs=tolerance)


def test_trimmed_sigma_ignores_huge_cells_and_keeps_rare_levels():
    X = np.random.default_rng(0).normal(size=(5000, 3)) @ [[1, 1, 0], [0, 0.01, 0], [0, 0, 1e6]]
    X = np.c_[X, np.arange(5000) >= 4997]
    dirty = X.copy()
    dirty[:50, 0], dirty[50:60, 2] = 1e9, 1e300
    with quiet_blas():
        z = trimmed_whitening(dirty, True)(X)
    np.testing.assert_allclose(z @ z.T / 5000, np.eye(5), atol=0.05)


def test_known_sigma_is_inverted():
    sigma = np.array([[4.0, 1], [1, 9]])
    W = known_whitening(sigma, np.zeros((1, 2)), False).matrix
    np.testing.assert_allclose(W @ sigma @ W.T, np.eye(2), atol=1e-12)


def test_block_counts():
    assert theorem_block_count(1000, 20, 0.0, 0.01) == 20
    assert theorem_block_count(100, 2, 0.07, 0.01) == 21  # though 0.07 * 100 rounds to more than 7
    assert theorem_block_count(1000, 2, 0.0, 1e-6) == 14
    assert candidate_block_counts(10_000, 20) == [3200, 1600, 800, 400, 200]
