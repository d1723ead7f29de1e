"""The wheel, as it is installed in an environment of its own."""

import datetime
import json
import os
import runpy
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import eventrail
import jsonschema
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import yaml
from support import BINARIES, PIPELINES, PROJECT, SHOP, Tables, command

pytestmark = pytest.mark.filterwarnings("ignore::eventrail.EventrailWarning")

# Three users view, and two buy: one after 10 minutes and one after 2 days.
TIMES = [datetime.datetime(2025, 1, 1) + datetime.timedelta(minutes=minutes) for minutes in (0, 10, 0, 2880, 5)]
EVENTS = {"user_id": ["007", "007", "7", "7", "é"], "time": TIMES, "event": ["view", "buy", "view", "buy", "view"]}


def test_the_wheel_holds_the_package_and_every_binary() -> None:
    assert Path(eventrail.__file__).is_relative_to(sys.prefix)
    for name in ["eventrail", "sessionize", "segment", "match", "retention", "trend", "aggregate"]:
        assert command(BINARIES / name, "--version").stdout.startswith(name)


@pytest.mark.parametrize("frame", [pa.table, pd.DataFrame, pl.DataFrame])
def test_tables_go_in_and_come_out(frame: Callable[[Any], Any]) -> None:
    funnel = eventrail.segment(frame(EVENTS), step=["view", "buy"], within=datetime.timedelta(hours=1))
    assert funnel["count"].to_pylist() == [3, 1]
    flows = eventrail.match(frame(EVENTS), pattern="view buy", table="flows")
    assert flows["user_id"].to_pylist() == ["007", "7"]
    assert flows["end"].to_pylist() == [time.replace(tzinfo=datetime.UTC) for time in (TIMES[1], TIMES[3])]
    cells = eventrail.retention(frame(EVENTS), return_="buy", periods=2)
    assert cells["retained"].to_pylist() == [1, 0, 1]
    series = eventrail.trend(frame(EVENTS), metric={"rows": "count", "buyers": "users:buy"})
    assert series.select(["rows", "buyers"]).to_pydict() == {"rows": [4, 0, 1], "buyers": [1, 0, 1]}


def test_one_answers_users_are_the_next_ones_audience() -> None:
    events = pa.table(EVENTS)
    left = eventrail.segment(events, step=["view", "buy"], within="1h", table="attempts", outcome="dropped")
    assert left["user_id"].to_pylist() == ["7", "é"]
    assert eventrail.trend(events, per="all", only_users=left)["events"].to_pylist() == [3]
    assert eventrail.trend(events, per="all", except_users=left)["events"].to_pylist() == [2]
    with pytest.raises(eventrail.UsageError, match="a path or a table"):
        eventrail.trend(events, only_users=[])  # type: ignore[arg-type]


def test_expressions_sequences_and_metrics_are_keywords() -> None:
    events = pa.table(EVENTS)
    derive = {"price": "CASE WHEN event = 'buy' THEN length(user_id) END"}
    funnel = eventrail.segment(events, step=["buy", "view"], sequence="any", derive=derive, metric={"m": "sum:price"})
    assert funnel.select(["count", "m_total"]).to_pydict() == {"count": [3, 2], "m_total": [4, 4]}


def test_an_item_of_a_list_keeps_its_commas() -> None:
    events = pa.table(EVENTS | {"event": ["in", "a,b", "in", "a", "in"]})
    assert eventrail.match(events, pattern="in .", ignore=["a,b"], table="flows")["user_id"].to_pylist() == ["7"]
    assert eventrail.match(events, pattern="in .", ignore="a,b", table="flows")["user_id"].to_pylist() == ["007"]


def test_stages_chain_through_folders(tmp_path: Path) -> None:
    totals = eventrail.sessionize(pa.table(EVENTS), output=tmp_path / "sessions")
    assert (totals["users"].to_pylist(), totals["sessions"].to_pylist()) == ([3], [4])
    plans = pl.DataFrame({"user_id": ["007", "7", "é"], "plan": ["-a", "-a", "b"]})
    define = {"paid": "event = 'buy' AND plan = '-a'"}
    eventrail.segment(
        tmp_path / "sessions", step=["view", "paid"], define=define, attributes=plans, output=tmp_path / "f"
    )
    assert eventrail.aggregate(tmp_path / "f")["count"].to_pylist() == [3, 2]
    assert eventrail.read(tmp_path / "f", "attempts")["depth"].to_pylist() == [2, 2, 1]


def test_tables_that_cannot_serve_are_refused(tmp_path: Path) -> None:
    with pytest.raises(eventrail.UsageError, match="save the table"):
        eventrail.sessionize(tmp_path, attributes=pa.table({"user_id": ["a"]}), state=tmp_path / "store")
    with pytest.raises(eventrail.UsageError, match="join the tables"):
        eventrail.sessionize([pa.table(EVENTS)])
    with pytest.raises(eventrail.UsageError, match="one type in each column"):
        eventrail.trend(pa.table(EVENTS), only_users=pa.chunked_array([["a"]]))


def test_faults_and_warnings_become_pythons(tmp_path: Path) -> None:
    with pytest.raises(eventrail.UsageError, match="not a duration"):
        eventrail.segment(pa.table(EVENTS), step=["view"], within=30)
    with pytest.raises(eventrail.EventrailError, match="cannot open"):
        eventrail.sessionize(tmp_path / "absent.csv")
    with pytest.warns(eventrail.EventNameWarning, match="veiw") as warned:
        eventrail.segment(pa.table(EVENTS), step=["veiw", "buy"])
    assert warned[0].filename == __file__
    with pytest.warns(eventrail.SetAsideWarning) as warned:
        eventrail.sessionize(pa.table(EVENTS | {"event": ["view", None, None, "buy", "view"]}))
    said = warned[0].message
    assert isinstance(said, eventrail.EventrailWarning) and (said.code, said.fields["rows"]) == ("set_aside", 2)


def test_every_warning_class_has_codes_that_the_binaries_use() -> None:
    rust = "".join(path.read_text() for path in PROJECT.glob("crates/*/src/**/*.rs"))
    codes = [code for kind in eventrail.EventrailWarning.__subclasses__() for code in kind.codes]
    assert codes and [code for code in codes if f'"{code}"' not in rust] == []


def test_an_interrupt_stops_the_binary_and_removes_its_files(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "endless.csv")
    (tmp_path / "temp").mkdir()
    words = [sys.executable, "-c", "import eventrail; eventrail.trend('endless.csv', output='out')"]
    env = os.environ | {"TMPDIR": str(tmp_path / "temp")}
    with (
        subprocess.Popen(words, cwd=tmp_path, env=env, stderr=subprocess.PIPE) as python,
        # This returns once the binary has opened the other end.
        (tmp_path / "endless.csv").open("wb", buffering=0) as log,
    ):
        python.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in python.communicate()[1]
        with pytest.raises(BrokenPipeError):
            log.write(b"user_id,time,event\n")
    assert not (tmp_path / "out").exists() and not list((tmp_path / "temp").iterdir())


def test_the_explorer_serves_a_frame_until_it_is_closed() -> None:
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with eventrail.explore(pl.DataFrame(EVENTS | {"event": ["zebra"] * 5})) as explorer:
        assert explorer.url.startswith("http://127.0.0.1:") and b"zebra" in browser.open(explorer.url).read()
    with pytest.raises(urllib.error.URLError):
        browser.open(explorer.url)
    with pytest.raises(eventrail.EventrailError, match="cannot open"):
        eventrail.explore("absent.csv")


def test_a_pipeline_gives_the_same_tables(tmp_path: Path, shop_results: Tables) -> None:
    results = eventrail.run(SHOP, output=tmp_path, set={"big": 100})
    found = {f"{name}/{key}": rows.to_pylist() for name, tables in results.items() for key, rows in tables.items()}
    assert found == shop_results


def test_the_keywords_follow_the_flags() -> None:
    commands = json.loads(command(BINARIES / "eventrail", "keywords").stdout)
    written = runpy.run_path(str(PIPELINES / "python" / "write_stages.py"))["source"](commands)
    assert written == (PIPELINES / "python" / "eventrail" / "_stages.py").read_text(), "run `make generated`"


def test_the_schema_takes_the_examples_and_refuses_slips() -> None:
    schema = jsonschema.Draft202012Validator(json.loads((PIPELINES / "pipeline.schema.json").read_text()))
    schema.check_schema(schema.schema)
    examples = [yaml.safe_load(path.read_text()) for path in PIPELINES.glob("*.yaml")]
    assert [list(schema.iter_errors(example)) for example in examples] == [[]] * 5
    for funnel in [{"steps": ["a"]}, {"ties": "latter"}, {"optional": "x"}, {"aggregate": {"depth": 1}}]:
        assert not schema.is_valid({"sources": "e.csv", "funnels": {"f": funnel}})


def test_the_example_in_the_docs_prints_what_they_say(tmp_path: Path) -> None:
    page = (PROJECT / "docs" / "python.md").read_text()
    code, printed = (page.split(fence)[1].split("```")[0] for fence in ("```python\n", "```text\n"))
    for folder in ["fixtures", "pipelines"]:
        (tmp_path / folder).symlink_to(PROJECT / folder)
    assert command(sys.executable, "-c", code, cwd=tmp_path).stdout == printed
