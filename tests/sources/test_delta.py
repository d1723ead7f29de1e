"""Delta tables. `deltalake` writes them, but for the features that it cannot, whose logs follow the protocol's text."""

import datetime
import json
import shutil
import struct
import uuid
import zlib
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from site_under_test import Site

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
NOON = datetime.datetime(2025, 3, 1, 12, tzinfo=datetime.UTC)


def events(users: str, **others: object) -> pa.Table:
    return pa.Table.from_pylist([{"user_id": user, "time": NOON, "event": "view", **others} for user in users])


@pytest.mark.parametrize("is_remote", [False, True], ids=["disk", "bucket"])
def test_only_live_rows_count_at_each_version_and_in_a_store(site: Site, is_remote: bool) -> None:
    table = site.folder / "a table"

    def check(users: str, files_read: int) -> None:
        path = site.put_folder("lake/a table", table) if is_remote else table
        assert site.users(path) == list(users)
        assert f"files read {files_read}," in site.run("sessionize", path, "--state=store").stderr
        assert site.users("store") == list(users)

    write_deltalake(table, events("xy", os="ios"), partition_by=["os"])
    check("xy", 1)
    write_deltalake(table, events("ab", os="ios"), mode="overwrite")
    write_deltalake(table, events("cd", os="web"), mode="append")
    check("abcd", 2)
    DeltaTable(table).delete("user_id = 'c'")
    write_deltalake(table, events("e", os="ios", plan="free"), mode="append", schema_mode="merge")
    check("abde", 2)
    assert DeltaTable(table).optimize.compact()["numFilesRemoved"] == 2
    check("abde", 1)
    DeltaTable(table).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    DeltaTable(table).create_checkpoint()
    for commit in sorted(table.glob("_delta_log/*.json"))[:-1]:
        commit.unlink()
        site.s3.delete_object(Bucket=site.bucket, Key=f"lake/a table/_delta_log/{commit.name}")
    write_deltalake(table, events("f", os="web", plan="paid"), mode="append")
    check("abdef", 1)
    assert site.users(f"{site.url}/lake" if is_remote else "a t*") == list("abdef")


def test_partition_values_come_from_the_log(site: Site) -> None:
    places = ["a/b c%20=é", None, "007"]
    rows = pa.concat_tables([events("a", place=place) for place in places], promote_options="default")
    write_deltalake(site.folder / "t", rows, partition_by=["place", "time"])
    found = site.events("t", "--input-timezone=Asia/Tokyo")
    assert sorted(row["place"] for row in found) == ["", "007", "a/b c%20=é"]
    assert {datetime.datetime.fromisoformat(row["time"]) for row in found} == {NOON}


def test_partitions_keep_their_types(site: Site) -> None:
    rows = pa.concat_tables(
        events("a", size=size, is_new=size > 5, day=20250301, price=size + 0.125).drop_columns("time")
        for size in [10, 2]
    )
    write_deltalake(site.folder / "t", rows, partition_by=["size", "is_new", "day", "price"])
    write_deltalake(site.folder / "plain", rows)
    for question in (["sessionize", "--table=events"], ["trend", "--by=size", "--by=is_new", "--metric=all=sum:price"]):
        words = ["--time=day", "--time-format=%Y%m%d", "--decimal=comma", "--format=json"]
        parted, plain = (json.loads(site.run(*question, table, *words).stdout) for table in ["t", "plain"])
        assert parted == plain
        assert sorted(row["size"] for row in parted) == [2, 10]


@pytest.mark.parametrize("change", [shutil.move, shutil.copytree])
def test_a_store_follows_a_table_to_another_folder(site: Site, change: Any) -> None:
    for users in ["abc", "d"]:
        write_deltalake(site.folder / "t", events(users), mode="append")
    site.run("sessionize", "t", "--state=store")
    change(site.folder / "t", site.folder / "elsewhere")
    for condition, users in [("user_id IN ('b', 'd')", "ac"), ("user_id = 'a'", "c")]:
        DeltaTable(site.folder / "elsewhere").delete(condition)
        site.run("sessionize", "elsewhere", "--state=store")
        assert site.users("store") == list(users)


def test_files_with_the_same_rows_all_count_as_the_log_says(site: Site) -> None:
    for users in ["ab", "ab", "abc"]:
        write_deltalake(site.folder / "t", events(users), mode="append")
    site.run("sessionize", "t", "--state=store")
    assert site.users("t") == site.users("store") == list("aaabbbc")


def test_a_part_of_a_table_is_refused_and_a_lost_file_is_named(site: Site) -> None:
    write_deltalake(site.folder / "t", events("a", os="ios"), partition_by=["os"])
    url = site.put_folder("t", site.folder / "t")
    for part in ["t/os=ios", f"{url}/os=ios", f"{url}/*/*.parquet"]:
        assert "name the table's own folder" in site.fails("trend", part)
    file = next(site.folder.glob("t/os=ios/*"))
    file.unlink()
    assert file.name in site.fails("trend", "t")


def test_a_store_is_rebuilt_from_a_table_and_emptied_with_it(site: Site) -> None:
    write_deltalake(site.folder / "t", events("ab", os="ios"), partition_by=["os"])
    site.run("sessionize", "t", "--state=store")
    max(site.folder.glob("store/*/**/*.parquet"), key=lambda part: part.stat().st_size).write_bytes(b"damaged")
    assert "rebuilt" in site.run("sessionize", "--state=store").stderr
    assert [row["os"] for row in site.events("store")] == ["ios", "ios"]
    DeltaTable(site.folder / "t").delete()
    assert site.rows("sessionize", "t", "--state=store")[0]["rows_stored"] == "0"
    assert "has no rows" in site.fails("trend", "t")


def commit(table: Path, *actions: dict[str, Any]) -> None:
    (table / "_delta_log").mkdir(exist_ok=True)
    version = len(list(table.glob("_delta_log/*.json")))
    (table / f"_delta_log/{version:020}.json").write_text("".join(f"{json.dumps(it)}\n" for it in actions))


def protocol(*features: str) -> dict[str, Any]:
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": {**versions, "readerFeatures": features, "writerFeatures": features}}


def z85(data: bytes) -> str:
    words = struct.unpack(f">{len(data) // 4}I", data)
    return "".join(Z85[word // 85**power % 85] for word in words for power in range(4, -1, -1))


def deletion_vector(table: Path, rows: list[int]) -> dict[str, Any]:
    """A file with one Roaring bitmap, of one array."""
    bitmap = struct.pack(f"<IQIIIHHI{len(rows)}H", 1681511377, 1, 0, 12346, 1, 0, len(rows) - 1, 16, *rows)
    name = uuid.UUID(int=len(rows))
    framed = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (table / f"deletion_vector_{name}.bin").write_bytes(framed)
    place = {"storageType": "u", "pathOrInlineDv": z85(name.bytes), "offset": 1}
    return {**place, "sizeInBytes": len(bitmap), "cardinality": len(rows)}


def test_deletion_vectors_remove_rows(site: Site) -> None:
    table = site.folder / "t"
    write_deltalake(table, events("abcdefg"))
    lines = [json.loads(line) for line in next(table.glob("_delta_log/*.json")).read_text().splitlines()]
    file = next(line["add"] for line in lines if "add" in line)
    pq.write_table(events("abcdefg"), table / file["path"], row_group_size=2)
    file["size"] = (table / file["path"]).stat().st_size
    commit(table, protocol("deletionVectors"))
    for deleted, left in [([1], "acdefg"), ([0, 1, 3, 6], "cef")]:
        earlier, file = file, {**file, "deletionVector": deletion_vector(table, deleted)}
        commit(table, {"remove": {**earlier, "deletionTimestamp": 1}}, {"add": file})
        site.run("sessionize", "t", "--state=store")
        assert site.users("t") == site.users("store") == site.users(site.put_folder("t", table)) == list(left)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_have_the_tables_names(site: Site, mode: str) -> None:
    def stored(number: int, kind: pa.DataType) -> pa.Field:
        return pa.field(
            f"{'col' if mode == 'name' else 'any'}-{number}", kind, metadata={"PARQUET:field_id": str(number)}
        )

    def column(number: int, name: str, kind: object = "string") -> dict[str, Any]:
        mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
        return {"name": name, "type": kind, "nullable": True, "metadata": mapping}

    def metadata(*fields: dict[str, Any]) -> dict[str, Any]:
        fixed = [column(1, "user_id"), column(2, "time", "timestamp"), column(3, "event")]
        schema = json.dumps({"type": "struct", "fields": [*fixed, *fields]})
        mapping = {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "9"}
        form = {"id": "t", "format": {"provider": "parquet", "options": {}}, "partitionColumns": ["event"]}
        return {"metaData": {**form, "schemaString": schema, "configuration": mapping}}

    def items(*fields: dict[str, Any]) -> dict[str, Any]:
        return column(
            5, "items", {"type": "array", "elementType": {"type": "struct", "fields": fields}, "containsNull": True}
        )

    text, table = pa.string(), site.folder / "t"
    item = pa.struct([stored(6, text), stored(7, text)])
    fields = [stored(4, text), stored(1, text), stored(2, pa.timestamp("us", "UTC")), stored(5, pa.list_(item))]
    (table / "Xy").mkdir(parents=True)
    pq.write_table(pa.table([["free"], ["a"], [NOON], [[("red", "hat")]]], pa.schema(fields)), table / "Xy/a.parquet")
    file = {"path": "Xy/a.parquet", "size": (table / "Xy/a.parquet").stat().st_size, "modificationTime": 1}
    added = {"add": {**file, "partitionValues": {"col-3": "buy"}, "dataChange": True}}

    def properties() -> dict[str, Any]:
        site.run("sessionize", "t", "--state=store")
        [row], [stored_row] = site.events("t"), site.events("store")
        assert row == stored_row and (row["user_id"], row["event"]) == ("a", "buy")
        return {"items": json.loads(row["items"]), **{name: row[name] for name in ["plan", "col-4"] if name in row}}

    commit(
        table, protocol("columnMapping"), metadata(column(4, "plan"), items(column(6, "hue"), column(7, "sku"))), added
    )
    assert properties() == {"plan": "free", "items": [{"hue": "red", "sku": "hat"}]}
    commit(table, metadata(column(8, "plan"), items(column(7, "product"))))
    assert properties() == {"items": [{"product": "hat"}]}


def test_what_cannot_be_read_is_refused_by_name(site: Site) -> None:
    write_deltalake(site.folder / "t", events("a"))
    shutil.copytree(site.folder / "t", site.folder / "clone")
    file = next(site.folder.glob("t/*.parquet"))
    added = {"path": file.as_uri(), "size": 1, "modificationTime": 1, "partitionValues": {}, "dataChange": True}
    commit(site.folder / "clone", {"add": added})
    assert "shallow clone" in site.fails("trend", "clone")
    commit(site.folder / "t", protocol("hologramColumns"))
    assert "hologramColumns" in site.fails("trend", "t")
