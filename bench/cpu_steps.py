#!/usr/bin/env python3
"""Times steps on the CPU against DuckDB's command line, each with its data already in memory."""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

TABLES = """
CREATE TABLE t AS SELECT (hash(i) % {keys})::INT k, k * 100003::BIGINT id, 'w' || hash(i) % {keys} word,
  (hash(i + 1) % 1000000 / 1000)::FLOAT v, (hash(i + 2) % 1000000 / 1000)::DOUBLE y FROM range({rows}) t(i);
CREATE TABLE u AS SELECT i::INT k, k * 100003::BIGINT id, 'w' || i word, i::FLOAT w FROM range({keys} // 2 + 1) t(i);
"""
NUMBERS = ", ".join(str(i * 37) for i in range(250))
STRINGS = ", ".join(f"'w{i * 37}'" for i in range(250))
# (name, input columns, Warpline step, DuckDB query)
STEPS = [
    ("map", "v, y", "map, compute: {z: (v * 2 + y) * (v - y) + 1}", "SELECT (v * 2 + y) * (v - y) + 1 FROM t"),
    ("filter", "v, y", "filter, where: v < 500", "SELECT v, y FROM t WHERE v < 500"),
    ("filter on text", "word, v", "filter, where: word < 'w5'", "SELECT word, v FROM t WHERE word < 'w5'"),
    ("in 250 numbers", "k, v", f'filter, where: "k in ({NUMBERS})"', f"SELECT k, v FROM t WHERE k IN ({NUMBERS})"),
    (
        "in 250 strings",
        "word, v",
        f'filter, where: "word in ({STRINGS})"',
        f"SELECT word, v FROM t WHERE word IN ({STRINGS})",
    ),
    (
        "min and max by key",
        "k, v",
        "segmented_reduce, by: k, compute: {a: min(v), b: max(v)}",
        "SELECT k, min(v), max(v) FROM t GROUP BY k ORDER BY k",
    ),
    ("max of text", "word", "segmented_reduce, compute: {a: max(word)}", "SELECT max(word) FROM t"),
    ("distinct count", "k", "segmented_reduce, compute: {a: count_distinct(k)}", "SELECT count(DISTINCT k) FROM t"),
    (
        "sum by key",
        "k, v",
        "segmented_reduce, by: k, compute: {a: sum(v)}",
        "SELECT k, sum(v) FROM t GROUP BY k ORDER BY k",
    ),
    (
        "scan by key",
        "k, v",
        "segmented_scan, by: k, compute: {a: sum(v)}",
        "SELECT sum(v) OVER (PARTITION BY k ORDER BY rowid ROWS UNBOUNDED PRECEDING) FROM t",
    ),
    ("sort", "k, v", "sort, by: k", "SELECT k, v FROM t ORDER BY k"),
    ("sort on text", "word, v", "sort, by: word", "SELECT word, v FROM t ORDER BY word"),
    ("first 100 of a sort", "k, v", "sort, by: v, limit: 100", "SELECT k, v FROM t ORDER BY v LIMIT 100"),
    ("first 100 by text", "word, v", "sort, by: word, limit: 100", "SELECT word, v FROM t ORDER BY word LIMIT 100"),
    ("join", "k, v", "join, lookup: u, keys: k", "SELECT k, v, w FROM t JOIN u USING (k)"),
    ("join on sparse keys", "id, v", "join, lookup: u, keys: id", "SELECT id, v, w FROM t JOIN u USING (id)"),
    ("join on text", "word, v", "join, lookup: u, keys: word", "SELECT word, v, w FROM t JOIN u USING (word)"),
    (
        "keyed combine",
        "k, v",
        "keyed_combine, lookup: u, keys: k, combine: {v: sum(w)}",
        "SELECT v + coalesce(w, 0) FROM t LEFT JOIN u USING (k)",
    ),
]


def time_duckdb_ms(duckdb: str, directory: Path, rows: int, keys: int) -> list[float]:
    script = TABLES.format(rows=rows, keys=keys) + "COPY t TO 't.parquet'; COPY u TO 'u.parquet';\n.timer on\n"
    script += "".join(f"CREATE OR REPLACE TABLE r AS {query};\n" for *_, query in STEPS)
    output = subprocess.run(
        [duckdb], input=script, cwd=directory, text=True, capture_output=True, check=True
    ).stdout
    return [1000 * float(time) for time in re.findall(r"real ([0-9.]+)", output)]


def time_warpline_ms(warpline: Path, directory: Path, columns: str, step: str) -> float:
    inputs = f"t: {{path: t.parquet, columns: [{columns}]}}, u: {{path: u.parquet, columns: [{columns.split(',')[0]}, w]}}"
    job = f"inputs: {{{inputs if 'lookup' in step else inputs.split(', u:')[0]}}}\nsteps: [{{plugin: {step}}}]\n"
    (directory / "job.yaml").write_text(job + "outputs: {result: out.arrow}\n")
    subprocess.run([warpline.resolve(), "run", "job.yaml", "--quiet", "--device", "cpu"], cwd=directory, check=True)
    return float(json.loads((directory / "job.report.json").read_text())["steps"][0]["ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpline", type=Path)
    parser.add_argument("--duckdb", default="duckdb")
    parser.add_argument("--rows", type=int, default=1 << 24)
    parser.add_argument("--keys", type=int, nargs="+", default=[1, 100, 1_000_000])
    options = parser.parse_args()
    for keys in options.keys:
        print(f"{f'{options.rows:,} rows, {keys:,} keys, ms':44}{'Warpline':>10}{'DuckDB':>10}")
        with tempfile.TemporaryDirectory() as scratch:
            duckdb_times = time_duckdb_ms(options.duckdb, Path(scratch), options.rows, min(keys, options.rows))
            for (name, columns, step, _), duckdb_time in zip(STEPS, duckdb_times, strict=True):
                warpline_time = time_warpline_ms(options.warpline, Path(scratch), columns, step)
                print(f"{name:44}{warpline_time:10.0f}{duckdb_time:10.0f}", flush=True)


if __name__ == "__main__":
    main()
