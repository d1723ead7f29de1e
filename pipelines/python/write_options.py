"""Writes eventrail/_options.py, the types of the keywords, from the pipeline file's JSON Schema."""

import json
import keyword
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
HEAD = '''"""The keywords of each stage. write_options.py makes this file from the JSON Schema: do not edit it."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from eventrail._binaries import PathLike

Text = PathLike | int | datetime.date | datetime.timedelta


class CommonOptions(TypedDict, total=False):
    output: PathLike
    table: str
    pipeline: PathLike
    name: str
    set: Mapping[str, Text]
    threads: int
    memory: str
    temp_dir: PathLike
'''
CLASSES = [
    ("SessionizeOptions", "CommonOptions", ["source", "events"]),
    ("SegmentOptions", "SessionizeOptions", ["funnel"]),
    ("MatchOptions", "SessionizeOptions", ["pattern"]),
    ("RetentionOptions", "SessionizeOptions", ["retention"]),
    ("AggregateOptions", "CommonOptions", ["aggregate"]),
]
# These take a table as well as a path.
TABLES = {"attributes", "users"}


def type_of(schema: dict[str, Any]) -> str:
    match schema:
        case {"anyOf": forms}:
            return " | ".join(filter(None, map(type_of, forms)))
        case {"enum": choices}:
            return f"Literal{json.dumps(choices)}"
        case {"type": "array", "items": items}:
            return f"Sequence[{type_of(items)}]"
        case {"type": "object"}:
            return "Mapping[Any, Text]"
        case {"type": kind}:
            return {"boolean": "bool", "integer": "int"}[kind]
    return "Text" if schema["$ref"].endswith("/text") else ""


def source() -> str:
    blocks = json.loads((HERE.parent / "pipeline.schema.json").read_bytes())["$defs"]
    text = HEAD
    for name, base, used in CLASSES:
        text += f"\n\nclass {name}({base}, total=False):\n"
        for key, schema in (pair for block in used for pair in blocks[block]["properties"].items()):
            if "anyOf" in schema and key != "path":
                text += f"    {key}{'_' * keyword.iskeyword(key)}: {'object' if key in TABLES else type_of(schema)}\n"
    return text


if __name__ == "__main__":
    (HERE / "eventrail" / "_options.py").write_text(source())
