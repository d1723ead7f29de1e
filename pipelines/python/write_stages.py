"""Writes eventrail/_stages.py, with a typed keyword for each flag, from what `eventrail keywords` prints."""

import json
import keyword
import sys
import textwrap
from pathlib import Path
from typing import Any

Flag = dict[str, Any]

HEAD = '''"""One function for each stage. write_stages.py makes this file from the flags: do not edit it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pyarrow as pa

from eventrail._asking import Events, Text, Users, answer
from eventrail._binaries import PathLike
from eventrail._explorer import Explorer
'''
SUMMARIES = {
    "sessionize": "Orders each user's events, and splits them into sessions.",
    "segment": 'Counts a funnel, such as `step=["view", "buy"], within="1d"`.',
    "match": 'Finds a pattern, such as `pattern="cart ~10m pay"`.',
    "retention": "Counts who came back in each period.",
    "trend": 'Works out metrics by period and group, such as `metric={"revenue": "sum:amount@buy"}`.',
    "aggregate": "Merges the output folders of one analysis.",
    "explore": "Starts the explorer, which serves until it is closed or Python ends.",
}
# These say how a terminal is written to, print no table, or are a driver's.
LEFT_OUT = {"format", "verbatim", "show-plan", "rounds", "fold-to"}
TABLES = {"attributes", "users", "only-users", "except-users"}
# Their flags are the same for every stage, so only `sessionize` explains them.
SHARED_HEADINGS = {"Raw files", "Events", "Running", "Pipeline file"}


def name_of(flag: Flag) -> str:
    name: str = flag["flag"].replace("-", "_")
    return name + "_" * keyword.iskeyword(name)


def type_of(flag: Flag) -> str:
    if flag["is_switch"]:
        return "bool = False"
    if flag["flag"] in TABLES:
        one = "Users"
    elif flag["choices"]:
        one = f"Literal{json.dumps(flag['choices'])}"
    elif flag["value"] == "SIZE":
        one = "str"
    else:
        one = "int" if flag["is_integer"] else "PathLike" if flag["value"] in ("FILE", "DIR", "PATH") else "Text"
    forms = [one, *[f"Sequence[{one}]"] * flag["is_list"], *["Mapping[Any, Text]"] * ("=" in (flag["value"] or ""))]
    kind = " | ".join([*forms, "None"])
    # As ruff breaks a line that is too long.
    is_long = len(f"    {name_of(flag)}: {kind} = None,") > 120
    return (kind.replace(" | ", "\n    | ") if is_long else kind) + " = None"


def function(stage: str, flags: list[Flag]) -> str:
    flags = sorted(flags, key=lambda flag: flag["heading"] in SHARED_HEADINGS)
    first = "folders: PathLike | Sequence[PathLike]" if stage == "aggregate" else "events: Events | None = None"
    returned = "Explorer" if stage == "explore" else "pa.Table"
    lines = [f"\n\ndef {stage}(", f"    {first},", "    *,"]
    lines += [f"    {name_of(flag)}: {type_of(flag)}," for flag in flags]
    lines += [f") -> {returned}:", f'    """{SUMMARIES[stage]}', ""]
    for flag in flags:
        if stage == "sessionize" or flag["heading"] not in SHARED_HEADINGS:
            words = f"{name_of(flag)}: {flag['help']}".replace("\\", "\\\\")
            lines += textwrap.wrap(words, 120, initial_indent=" " * 4, subsequent_indent=" " * 8)
    lines += ["", "    `sessionize` explains the other keywords."] * (stage != "sessionize")
    call = "Explorer(" if stage == "explore" else f'answer("{stage}", '
    return "\n".join([*lines, '    """', f"    return {call}locals(), COMMA_LISTS)", ""])


def source(commands: dict[str, list[Flag]]) -> str:
    stages = {stage: [flag for flag in commands[stage] if flag["flag"] not in LEFT_OUT] for stage in SUMMARIES}
    lists = sorted({name_of(flag) for flags in stages.values() for flag in flags if flag["has_commas"]})
    names = "".join(f'    "{name}",\n' for name in lists)
    functions = "".join(function(stage, flags) for stage, flags in stages.items())
    return f"{HEAD}\n# Their flags split a value at its commas.\nCOMMA_LISTS = {{\n{names}}}\n{functions}"


if __name__ == "__main__":
    text = source(json.load(sys.stdin))
    (Path(__file__).parent / "eventrail" / "_stages.py").write_text(text, encoding="utf-8")
