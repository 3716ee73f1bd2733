"""The connection behind --scheduler."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from steadfit.cli.terminal import Exit, stop, tell
from steadfit.errors import OptionError

CONNECT_SECONDS = 10  # a scheduler that is up answers in far less


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A Dask client, or None without an address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker

        client = Client(address, timeout=CONNECT_SECONDS)
    except ImportError:
        raise OptionError("--scheduler needs Dask. Install steadfit with its [dask] extra.") from None
    except (OSError, ValueError, TypeError):
        raise OptionError(f"No Dask scheduler answers at {address}. Give one as tcp://host:8786.") from None
    with client:
        if not client.nthreads():
            tell("The cluster has no workers yet. Waiting for one; Ctrl-C stops.")
            client.wait_for_workers(1)
        try:
            yield client
        except (KilledWorker, CancelledError):
            stop(
                "The cluster lost workers or data. Give the workers more memory, and try again.", Exit.FAILED
            )
