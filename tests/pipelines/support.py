"""Running the binaries, and reading what they wrote with pyarrow alone."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

PROJECT = Path(__file__).resolve().parents[2]
PIPELINES = PROJECT / "pipelines"
SHOP = PIPELINES / "shop.yaml"
BINARIES = Path(sys.prefix, "bin")
# The tests run in an environment that has the wheel, beside the environments `airflow` and `spark`.
ENVIRONMENTS = Path(sys.prefix).parent

Tables = dict[str, list[dict[str, Any]]]


def command(
    *words: object, status: int = 0, env: Mapping[str, object] | None = None, cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    added = {name: str(value) for name, value in (env or {}).items()}
    arguments = list(map(str, words))
    done = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | added, cwd=cwd, check=False)
    assert done.returncode == status, f"{done.stdout[-4000:]}\n{done.stderr[-8000:]}"
    return done


def eventrail(
    *words: object, status: int = 0, env: Mapping[str, object] | None = None
) -> subprocess.CompletedProcess[str]:
    return command(BINARIES / "eventrail", *words, status=status, env=env)


def results_in(output: Path) -> Tables:
    """The rows of each result table of a pipeline, by `ANALYSIS/TABLE`."""
    tables = [path for path in output.glob("results/[!.]*/*") if path.is_dir()]
    return {f"{table.parent.name}/{table.name}": pq.read_table(table).to_pylist() for table in tables}
