"""The command as a process of its own, and on a cluster."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sales_files import sales, save, text

from steadfit import __version__

COMMAND = [sys.executable, "-m", "steadfit"]


def test_version():
    assert __version__ in subprocess.check_output([*COMMAND, "--version"], text=True)


@pytest.mark.parametrize("command", [[], ["fit"], ["predict"]])
def test_help_has_examples_and_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", *COMMAND[1:], *command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "Examples:" in done.stdout
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert not imported & {"numpy", "pandas", "pyarrow", "rich", "scipy"}


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing_behind(tmp_path, stop):
    with subprocess.Popen(
        [*COMMAND, "fit", "-", "-r", "y", "--save", "m.json"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"x,y\n" + b"1,2\n" * 10**6)  # returns once the command is reading
        process.send_signal(stop)
        assert process.communicate(timeout=30)[1] == b"Interrupted.\n"
    assert process.returncode == 130
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("stream", "file", "output"), [("stdout", "sales.csv", "log"), ("stdin", "-", "log")]
)
def test_a_redirected_file_is_not_overwritten(tmp_path, stream, file, output):
    save(tmp_path, text())
    log = save(tmp_path, text(), output)
    with log.open("a+") as opened:
        command = [*COMMAND, "fit", file, "-r", "price", "--save", output]
        assert subprocess.run(command, cwd=tmp_path, **{stream: opened}).returncode == 2
    assert log.read_text("utf-8") == text()


def test_an_ascii_terminal(tmp_path):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output(
        [*COMMAND, "fit", save(tmp_path, text()), "-r", "price"], env=environment
    )
    assert rb"region[T.S\xfcd]" in printed


def test_a_cluster_gives_the_local_fit(steadfit, tmp_path):
    distributed = pytest.importorskip("distributed")
    frame = sales().assign(store=np.arange(80) % 3 + 9)
    (tmp_path / "parts").mkdir()
    for i, (start, stop) in enumerate([(0, 30), (30, 30), (30, 80)]):
        frame[start:stop].to_parquet(f"parts/{i}.parquet", index=False)
    save(tmp_path, text(frame=frame))
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as cluster:
        for model in (
            ["parts", "-r", "price", "--categorical", "store"],
            ["sales.csv", "-f", "price ~ area + region"],
        ):
            local = json.loads(steadfit("fit", *model, "--json", "--outliers", "a.csv").stdout)
            n_tasks = cluster.scheduler.n_tasks
            flags = ["--json", "--outliers", "b.csv", "--scheduler", cluster.scheduler_address]
            remote = json.loads(steadfit("fit", *model, *flags).stdout)
            assert cluster.scheduler.n_tasks > n_tasks
            tables = (pd.DataFrame(printed["coefficients"]) for printed in (local, remote))
            pd.testing.assert_frame_equal(*tables, rtol=1e-3)
            assert pd.read_csv("a.csv").row.tolist() == pd.read_csv("b.csv").row.tolist()


def test_an_address_that_is_none(steadfit, tmp_path):
    pytest.importorskip("distributed")
    done = steadfit("fit", save(tmp_path, text()), "-r", "price", "--scheduler", "nonsense://", code=2)
    assert "No Dask scheduler" in done.stderr
