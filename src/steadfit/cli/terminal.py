"""Messages, progress and exit codes."""

from __future__ import annotations

import gc
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NoReturn

from steadfit.errors import OptionError, SteadfitError

# The library's messages name its arguments. The command's users need its flags.
_IN_FLAGS = {
    " (decimal= in Python)": "",
    " (dayfirst= in Python)": "",
    " (categorical= in Python)": "",
    ", or fit SpectralRegressor with a penalty": "",
    "Raise max_iter": "Raise --max-iter",
    "estimate the mean.": "use --estimand mean.",
    "Give such weights the kind 'sampling', which is the default": "Leave out --weight-kind frequency",
    "leave it out or use it as the cluster; if it holds numbers, convert it": (
        "leave it out or use it as the --cluster; if it holds numbers, leave it out of --categorical"
    ),
}


class Exit(IntEnum):
    FAILED = 1  # a full disk, or too little memory
    BAD_USAGE = 2  # as click's own errors
    BAD_DATA = 3
    NOT_CONVERGED = 4
    INTERRUPTED = 130


def _in_flags(message: str) -> str:
    for phrase, for_the_command in _IN_FLAGS.items():
        message = message.replace(phrase, for_the_command)
    return message


def tell(text: object) -> None:
    """A line on standard error. It may quote a file, so control characters are spelt out."""
    from steadfit.results.text import printable

    print(*map(printable, _in_flags(str(text)).splitlines()), sep="\n", file=sys.stderr)


def show(text: str) -> None:
    """Results on standard output, in whatever the terminal can encode."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


@contextmanager
def quick_imports() -> Iterator[None]:
    """Modules are never garbage, and searching them for it takes a fifth of a short run."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


@contextmanager
def exit_codes() -> Iterator[None]:
    """Turn errors into a message and an exit code, and warnings into a line each."""
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too cleans up
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            yield
    except SteadfitError as error:
        stop(str(error), Exit.BAD_USAGE if isinstance(error, OptionError) else Exit.BAD_DATA)
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects
    except OSError as error:
        stop(f"{error}. Check the disk and its permissions.", Exit.FAILED)
    except MemoryError:
        stop("Out of memory. Use fewer columns or categories, or a larger machine.", Exit.FAILED)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(Exit.INTERRUPTED)
    finally:
        signal.signal(signal.SIGTERM, on_terminate)


def stop(message: str, code: Exit) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(code)
