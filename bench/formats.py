#!/usr/bin/env python3
"""Times reading and writing each format on the CPU, from start to exit, against DuckDB's command line and NumPy."""

import argparse
import json
import re
import shlex
import sys
import tempfile
from pathlib import Path

from timing import time_command

TABLE_QUERY = (
    "SELECT i::BIGINT id, (hash(i) % 1000)::INT k, (hash(i + 1) % 100000000) / 100 x, 'w' || hash(i) % 10000 word "
    "FROM range({rows}) t(i)"
)
WIDE_COLUMNS = [f"c{c}" for c in range(1000)]
WIDE_QUERY = (
    "SELECT "
    + ", ".join(f"(hash(i + {c}) % 1000)::INT {name}" for c, name in enumerate(WIDE_COLUMNS))
    + " FROM range({rows} // 160) t(i)"
)
NUMERIC_COLUMNS = ["id", "k", "x"]
# (name, input path, arguments of the DuckDB COPY that writes it)
SOURCES = [
    ("Parquet", "t.parquet", ""),
    ("Parquet, dictionaries", "d.parquet", "(FROM 't.parquet') TO 'd.parquet'"),
    ("Parquet, zstd", "z.parquet", "(FROM 't.parquet') TO 'z.parquet' (COMPRESSION zstd)"),
    ("Parquet, one row group", "one.parquet", "(FROM 't.parquet') TO 'one.parquet' (ROW_GROUP_SIZE 2000000000)"),
    (
        "Parquet, 1,000 files",
        "many/*/*.parquet",
        "(SELECT *, id * 1000 // {rows} p FROM 't.parquet') TO 'many' (FORMAT parquet, PARTITION_BY p)",
    ),
    ("Parquet, 1,000 columns", "wide.parquet", f"({WIDE_QUERY}) TO 'wide.parquet'"),
    ("CSV", "t.csv", "(FROM 't.parquet') TO 't.csv'"),
    ("CSV, zstd, one frame", "one.csv.zst", "(FROM 't.parquet') TO 'one.csv.zst'"),
    ("JSON Lines", "t.jsonl", "(FROM 't.parquet') TO 't.jsonl'"),
]


class Comparison:
    def __init__(self, options: argparse.Namespace, directory: Path) -> None:
        self.options = options
        self.directory = directory

    def is_selected(self, name: str) -> bool:
        return re.search(self.options.only, name) is not None

    def make_duckdb_command(self, query: str) -> list[str]:
        return [self.options.duckdb, "-c", query]

    def make_warpline_command(self, source: object, steps: list[object], output: str) -> list[str]:
        job = {"inputs": {"t": source}, "steps": steps, "outputs": {"result": output}}
        (self.directory / "job.yaml").write_text(json.dumps(job))
        return [str(self.options.warpline.resolve()), "run", "job.yaml", "--quiet", "--device", "cpu"]

    def prepare_input(self, command: list[str]) -> None:
        time_command(command, 1, self.directory)
        time_command(["sync"], 1, self.directory)

    def print_times(self, name: str, *commands: list[str], output_path: str | None = None) -> None:
        if not self.is_selected(name):
            return
        paths = [self.directory / output_path] if output_path else []
        times = [time_command(command, self.options.runs, self.directory, paths) for command in commands]
        print(f"{name:36}" + "".join(f"{time:10.3f}" for time in times), flush=True)

    # A mean must read every value, whereas a maximum could come from the Parquet footer.
    def make_mean_command(self, path: str, columns: list[str], by: str | None = None) -> list[str]:
        step = {"plugin": "segmented_reduce", "compute": {f"m{c}": f"mean({c})" for c in columns}}
        return self.make_warpline_command(path, [step | ({"by": by} if by else {})], "-")

    def time_read(self, name: str, path: str, columns: list[str], by: str | None = None) -> None:
        query = "SELECT " + ", ".join(f"avg({c})" for c in columns) + f" FROM '{path}'"
        self.print_times(
            name,
            self.make_mean_command(path, columns, by),
            self.make_duckdb_command(query + (f" GROUP BY {by}" if by else "")),
        )

    # Warpline syncs its output, so the baseline is timed both without and with a sync.
    def time_write(self, name: str, source: object, path: str, baseline: list[str] | None) -> None:
        baselines = [baseline, ["sh", "-c", f"{shlex.join(baseline)} && sync {path}"]] if baseline else []
        self.print_times(name, self.make_warpline_command(source, [], path), *baselines, output_path=path)

    def compare_with_duckdb(self, rows: int) -> None:
        self.prepare_input(
            self.make_duckdb_command(
                f"COPY ({TABLE_QUERY.format(rows=rows)}) TO 't.parquet' (DICTIONARY_SIZE_LIMIT 0)"
            )
        )
        for name, path, copy in SOURCES:
            if copy and (self.is_selected(f"read {name}") or self.is_selected(f"text keys, {name}")):
                self.prepare_input(self.make_duckdb_command("COPY " + copy.format(rows=rows)))
            self.time_read(f"read {name}", path, WIDE_COLUMNS if "columns" in name else NUMERIC_COLUMNS)
            if path in ("t.parquet", "d.parquet"):
                self.time_read(f"text keys, {name}", path, ["x"], by="word")
        for name, path in [("Parquet", "o.parquet"), ("CSV", "o.csv"), ("CSV, zstd", "o.csv.zst")]:
            self.time_write(
                f"write {name}", "t.parquet", path, self.make_duckdb_command(f"COPY (FROM 't.parquet') TO '{path}'")
            )
        self.time_write(
            "write JSON Lines",
            "t.parquet",
            "o.jsonl",
            self.make_duckdb_command("COPY (FROM 't.parquet') TO 'o.jsonl'"),
        )
        if self.is_selected("read CSV, zstd"):
            self.prepare_input(self.make_warpline_command("t.parquet", [], "t.csv.zst"))
            self.time_read("read CSV, zstd", "t.csv.zst", NUMERIC_COLUMNS)

    def compare_with_numpy(self) -> None:
        def make_numpy_command(code: str) -> list[str]:
            return [sys.executable, "-c", f"import numpy; t = numpy.load('t.npy'); {code}"]

        for name, path in [("NumPy", "t.npy"), ("Arrow", "t.arrow")]:
            if not (self.is_selected(f"read {name}") or self.is_selected(f"write {name}")):
                continue
            self.prepare_input(
                self.make_warpline_command({"path": "t.parquet", "columns": NUMERIC_COLUMNS}, [], path)
            )
            baselines = [make_numpy_command(f"[t[c].mean() for c in {NUMERIC_COLUMNS}]")] if name == "NumPy" else []
            self.print_times(f"read {name}", self.make_mean_command(path, NUMERIC_COLUMNS), *baselines)
            self.time_write(
                f"write {name}",
                path,
                f"o{path[1:]}",
                make_numpy_command("numpy.save('o.npy', t)") if baselines else None,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpline", type=Path)
    parser.add_argument("--duckdb", default="duckdb")
    parser.add_argument("--rows", type=int, nargs="+", default=[40_000, 40_000_000], help="25 bytes each")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="a regular expression for the lines to time")
    options = parser.parse_args()
    for rows in options.rows:
        print(f"{f'{rows:,} rows, seconds':36}{'Warpline':>10}{'Peer':>10}{'Synced':>10}")
        with tempfile.TemporaryDirectory() as directory:
            comparison = Comparison(options, Path(directory))
            comparison.compare_with_duckdb(rows)
            comparison.compare_with_numpy()


if __name__ == "__main__":
    main()
