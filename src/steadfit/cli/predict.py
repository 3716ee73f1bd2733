"""`steadfit predict`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from steadfit.cli.paths import check_outputs
from steadfit.cli.terminal import tell
from steadfit.io.atomic import atomic_write
from steadfit.io.cells import Seen
from steadfit.io.model_file import read_model
from steadfit.io.output import every_row, write_file, write_stream
from steadfit.io.table import read_table
from steadfit.results.text import counted
from steadfit.rows import quiet_blas
from steadfit.rows.progress import watched


def run(
    model: Path, file: str, output: Path | None, interval: Any, level: float, reading: dict[str, Any]
) -> None:
    output = None if output == Path("-") else output
    check_outputs([model, file], {"--output": output})
    saved = read_model(model)
    with watched():
        table = read_table(file, like=saved.design, **reading)
    incomplete = Seen()

    def predict(frame: pd.DataFrame) -> pd.DataFrame:
        nonlocal incomplete
        with quiet_blas():  # the other cores are reading and writing
            predicted = saved.predict(frame, None if interval == "none" else interval, level)
        if len(rows := predicted.index[predicted["fit"].isna()]):
            incomplete += Seen(len(rows), ((rows[0], ""),))
        return predicted

    inputs = list(saved.design.kinds)
    if output:
        with watched(), atomic_write(output) as temporary:
            write_file(table, every_row(table, inputs, predict), temporary, output)
    else:
        for frame in table.batches(inputs):  # so that an unseen level in the last row leaves no half table
            saved.predict(frame, None, level)
        write_stream(table, every_row(table, inputs, predict), sys.stdout.buffer)
        sys.stdout.buffer.flush()
    for note in table.notes:
        tell(note)
    if incomplete.count:
        tell(
            f"No prediction for {counted(incomplete.count)} with a missing input; "
            f"the first is row {incomplete.first_row}."
        )
    if output:
        tell(f"Wrote {output}, with predictions of {saved.facts.response}")
