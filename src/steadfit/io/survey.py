"""The one pass that learns what each column holds.

Forms are guessed from the first block, so that cells are converted as they are read, and decided from all
blocks. Where the guess was wrong the file is read again: early rows never settle how later ones are read.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain

import pyarrow as pa

from steadfit.io.cells import Seen, Tally, cast
from steadfit.io.delimited import Delimited
from steadfit.io.forms import Asked, Conventions, Decision, Form, decide
from steadfit.io.header import HEAD_ROWS
from steadfit.io.labels import Labels, Spellings
from steadfit.io.source import Block, Source, in_threads
from steadfit.io.store import Store, Typed
from steadfit.io.verdict import Column, judge


def convert(forms: Mapping[int, Form], block: Block) -> tuple[Typed, dict[int, Tally]]:
    block = block.select(block.is_data)
    converted = {p: form.convert(block.cells[p], block.rows) for p, form in forms.items()}
    values = {p: pair[0] for p, pair in converted.items()}
    return Typed(block.rows, values), {p: pair[1] for p, pair in converted.items()}


class _Pass:
    def __init__(self, blocks: Iterator[Block], forms: dict[int, Form], keep: bool) -> None:
        self.forms, self.store, self.n_rows = forms, Store(), 0
        self.tallies: dict[int, Tally] = {position: defaultdict(Seen) for position in forms}
        self.spellings = {position: Spellings() for position, form in forms.items() if form.kind == "text"}
        for typed, tallies in in_threads(partial(convert, forms), blocks):
            self.n_rows += len(typed.rows)
            if keep and len(typed.rows):
                self.store.add(typed)
            for position, tally in tallies.items():
                for look, cells in tally.items():
                    self.tallies[position][look] += cells
            for position, spellings in self.spellings.items():
                spellings.add(typed.values[position])


def survey(
    source: Source, names: Mapping[int, str], kinds: Mapping[int, Asked], told: Conventions, keep: bool
) -> tuple[dict[int, Column], Store, int]:
    """The columns at the positions in `names`, their values if `keep`, and the number of data rows."""
    blocks = source.blocks(list(names))
    first = next(blocks, None)
    guess = _guess(first, names, kinds, told)
    blocks = chain([first] if first else [], blocks)
    if isinstance(source, Delimited) and first and (numbers := _castable(first, guess)):
        blocks = source.blocks(list(names), numbers)  # Arrow is quickest where it converts as it parses
    done = _Pass(blocks, guess, keep)
    decisions = decide(done.tallies, kinds, told)
    if not all(guess[p].agrees(decision.form, done.tallies[p]) for p, decision in decisions.items()):
        del done
        done = _Pass(
            source.blocks(list(names)), {p: decision.form for p, decision in decisions.items()}, keep
        )
    columns = {
        p: judge(names[p], done.tallies[p], decision, _labels(done, p, decision, kinds.get(p)), kinds.get(p))
        for p, decision in decisions.items()
    }
    pa.default_memory_pool().release_unused()  # the parser's scratch space, which the fit can use
    return columns, done.store, done.n_rows


def _guess(
    first: Block | None, names: Mapping[int, str], kinds: Mapping[int, Asked], told: Conventions
) -> dict[int, Form]:
    if first is None:
        return {position: Form() for position in names}
    spread = first.is_data & (first.rows % (len(first.rows) // HEAD_ROWS + 1) == 0)
    tallies = convert(dict.fromkeys(names, Form()), first.select(spread))[1]
    return {position: decision.form for position, decision in decide(tallies, kinds, told).items()}


def _castable(block: Block, forms: Mapping[int, Form]) -> set[int]:
    plain = (position for position, form in forms.items() if form.is_plain)
    return {position for position in plain if cast(block.cells[position], pa.float64()) is not None}


def _labels(done: _Pass, position: int, decision: Decision, asked: Asked | None) -> Labels | None:
    if decision.form.kind != "text":
        return None
    read, strays = decision.nearest.split(done.tallies[position])
    all_numbers = decision.nearest.kind == "number" and read.count > 0 and not strays.count
    return Labels(done.spellings[position], codes=asked == "codes" or (asked == "category" and all_numbers))
