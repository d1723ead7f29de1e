"""`retention` against outside references: published CDNOW figures, and Python's DataSketches.

The CDNOW file is `lifetimes/datasets/CDNOW_master.txt` of github.com/CamDavidsonPilon/lifetimes, and is looked for in
`$SHARED/data`. Its figures are from Table 1 of Fader and Hardie, "Forecasting Repeat Sales at CDNOW: A Case Study".
"""

import json
import os
import random
import subprocess
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import datasketches
import pyarrow.parquet as pq
import pytest

FIRST_TIME_BUYERS = [1574, 1642, 1822, 1924, 2164, 2197, 2024, 2034, 2198, 2165, 2037, 1789]
# The table's cumulative buyers, less those who bought nothing that week.
BUYERS = [1574, 1738, 2005, 2199, 2518, 2707, 2518, 2665, 2881, 2970, 2900, 2668]
CDS = [3627, 3857, 4512, 5054, 5843, 6456, 5906, 6077, 6757, 6848, 6770, 6781]

Row = dict[str, Any]
Cells = dict[tuple[date, int], set[str]]


def retention(source: Path, flags: str, *more: str | Path) -> list[Row]:
    command = ["retention", source, *flags.split(), *more, "--format", "json", "--quiet"]
    rows: list[Row] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return rows


@pytest.mark.parametrize("has_state", [False, True])
def test_cdnow_buyers_and_cds_by_week(has_state: bool, tmp_path: Path) -> None:
    cells = retention(
        Path(os.environ["SHARED"]) / "data/CDNOW_master.txt.gz",
        "--user customer_id --time date --time-format %Y%m%d --event-name purchase "
        "--period week --week-start wednesday --periods 11 --metric cds=sum:number_of_cds",
        *[f"--state={tmp_path / 'state'}"] * has_state,
    )
    weeks: dict[int, list[Row]] = defaultdict(list)
    for cell in cells:
        weeks[(date.fromisoformat(cell["cohort"]) - date(1997, 1, 1)).days // 7 + cell["period"]].append(cell)
    assert [cell["size"] for cell in cells if cell["period"] == 0] == FIRST_TIME_BUYERS
    assert [sum(cell["retained"] for cell in weeks[week]) for week in range(12)] == BUYERS
    assert [sum(cell["cds_total"] for cell in weeks[week]) for week in range(12)] == CDS


class Sketched(NamedTuple):
    truth: Cells
    answer: list[Row]
    table: Path


@pytest.fixture(scope="module")
def sketched(tmp_path_factory: pytest.TempPathFactory) -> Sketched:
    """Cohorts from tens of users to tens of thousands."""
    chance, work = random.Random(1), tmp_path_factory.mktemp("sketched")
    truth: Cells = defaultdict(set)
    lines = ["user,time,event"]
    for day, size in enumerate([30, 150, 400, 1000, 3000, 6000, 12000, 30000]):
        cohort = date(2025, 1, 1) + timedelta(day)
        for user in (f"é{day}-{number}" for number in range(size)):
            for period in (period for period in range(12) if chance.random() < 1 / (1 + period)):
                truth[cohort, period].add(user)
                lines.append(f"{user},{cohort + timedelta(period)},open")
    (work / "log.csv").write_text("\n".join(lines), encoding="utf-8")
    answer = retention(work / "log.csv", "--theta --periods 11", "-o", work / "out")
    return Sketched(truth, answer, work / "out/sketches")


def beside_truth(answer: list[Row], truth: Cells) -> list[tuple[Row, int]]:
    pairs = [(row, len(truth.get((date.fromisoformat(row["cohort"]), row["period"]), ()))) for row in answer]
    assert len(pairs) == 96
    assert sum(row["retained_low"] <= users <= row["retained_high"] for row, users in pairs) >= 0.9 * len(pairs)
    return pairs


def test_sketched_cells_lie_within_their_bounds(sketched: Sketched) -> None:
    pairs = beside_truth(sketched.answer, sketched.truth)
    assert max(abs(row["retained"] / users - 1) for row, users in pairs if users >= 100) <= 0.07


def test_python_reads_our_sketches_and_unites_them_with_its_own(sketched: Sketched) -> None:
    stored = {(row["cohort"], row["period"]): row for row in pq.read_table(sketched.table).to_pylist()}
    assert stored.keys() == sketched.truth.keys()
    for cell, users in sketched.truth.items():
        hll, theta = datasketches.hll_sketch(12), datasketches.update_theta_sketch(12)
        for user in users:
            hll.update(user)
            theta.update(user)
        theta.trim()
        assert sorted(datasketches.compact_theta_sketch.deserialize(stored[cell]["theta"])) == sorted(theta)
        ours = datasketches.hll_sketch.deserialize(stored[cell]["hll"])
        # Were an id hashed differently, the union would count everyone twice.
        union = datasketches.hll_union(12)
        union.update(hll)
        union.update(ours)
        assert [ours.get_estimate(), union.get_estimate()] == pytest.approx([len(users)] * 2, rel=0.07)


def test_a_set_that_python_sketched_narrows_the_cells(sketched: Sketched, tmp_path: Path) -> None:
    chosen = {user for users in sketched.truth.values() for user in users if int(user.split("-")[1]) % 3 == 0}
    theta = datasketches.update_theta_sketch(14)
    for user in chosen:
        theta.update(user)
    theta.trim()
    (tmp_path / "chosen.theta").write_bytes(theta.compact().serialize())
    among = retention(sketched.table, "--periods 11", "--among", tmp_path / "chosen.theta")
    beside_truth(among, {cell: users & chosen for cell, users in sketched.truth.items()})
    assert all(some["retained"] <= whole["retained"] for some, whole in zip(among, sketched.answer, strict=True))
