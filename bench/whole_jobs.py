#!/usr/bin/env python3
"""Times the jobs in jobs/ from start to exit against DuckDB's command line, and checks that the results match."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from timing import time_command

QUERIES = {
    "lists": "SELECT list_min(x) low, list_max(x) high, coalesce(list_sum(x), 0)::FLOAT total FROM 'lists.parquet'",
    "boxes": "SELECT id, min(x) x0, max(x) x1, min(y) y0, max(y) y1, min(z) z0, max(z) z1 "
    "FROM 'points.parquet' GROUP BY id ORDER BY id",
    "ledger": "SELECT account, max(balance)::BIGINT peak FROM (SELECT account, sum(amount) OVER "
    "(PARTITION BY account ORDER BY time ROWS UNBOUNDED PRECEDING) balance FROM 'ledger.parquet') "
    "GROUP BY account ORDER BY account",
    "combine": "SELECT sum(f + coalesce(c, 0))::FLOAT total "
    "FROM 'probe.parquet' LEFT JOIN 'lookup.parquet' ON d = a AND e = b",
}


def require_matching_results(duckdb: str, actual: Path, expected: Path) -> None:
    def run_query(query: str) -> list[dict[str, object]]:
        rows: list[dict[str, object]] = json.loads(subprocess.check_output([duckdb, "-json", "-c", query]))
        return rows

    columns = [row["column_name"] for row in run_query(f"SELECT column_name FROM (DESCRIBE FROM '{expected}')")]
    mismatch_predicate = " OR ".join(
        f"(a.{name} IS NULL) != (b.{name} IS NULL) OR abs(a.{name} - b.{name}) > 1e-6 * abs(b.{name})"
        for name in columns
    )
    if count := run_query(
        f"SELECT count(*) n FROM '{actual}' a POSITIONAL JOIN '{expected}' b WHERE {mismatch_predicate}"
    )[0]["n"]:
        raise SystemExit(f"{actual.stem}: {count} rows differ from DuckDB's")


def render_chart(times: dict[str, tuple[float, float]]) -> str:
    scale = 420 / max(max(pair) for pair in times.values())
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{52 * len(times) + 8}"']
    parts.append(' font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>')
    for row, (name, pair) in enumerate(times.items()):
        parts.append(f'<text x="8" y="{52 * row + 33}">{name}</text>')
        for bar, (label, colour) in enumerate([("Warpline", "#2a7de1"), ("DuckDB", "#b0b6be")]):
            top, width = 52 * row + 20 * bar + 10, pair[bar] * scale
            parts.append(f'<rect x="76" y="{top}" width="{width:.1f}" height="17" fill="{colour}"/>')
            parts.append(f'<text x="{82 + width:.1f}" y="{top + 13}">{label} {pair[bar]:.2f} s</text>')
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpline", type=Path)
    parser.add_argument(
        "data", type=Path, help="the directory of the inputs, as docs/performance.md describes them"
    )
    parser.add_argument("--duckdb", default="duckdb")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer-runs", type=int, default=1, help="0 leaves DuckDB out")
    parser.add_argument("--chart", type=Path, help="draws an SVG here")
    options = parser.parse_args()

    times = {}
    with tempfile.TemporaryDirectory(dir=options.data.resolve()) as scratch:
        for name, query in QUERIES.items():
            job = Path(__file__).resolve().parent / "jobs" / f"{name}.yaml"
            command = [str(options.warpline.resolve()), "run", str(job), "--quiet", "--set", "data=."]
            warpline_time = time_command(
                [*command, "--device", options.device, "--output-dir", scratch], options.runs, options.data
            )
            report = json.loads(Path(scratch, f"{name}.report.json").read_text())
            stages = {
                key: round(sum(e["wall_ms"] for e in report[key]))
                for key in ("startup", "reads", "steps", "writes")
            }
            line = f"{name:8} {warpline_time:6.2f} s  {report['device']}  {stages}  host {report['host_peak_bytes'] / 1e9:.2f} GB"
            if options.peer_runs:
                duckdb_output = Path(scratch, "duckdb.parquet")
                duckdb_time = time_command(
                    [options.duckdb, "-c", f"COPY ({query}) TO '{duckdb_output}'"], options.peer_runs, options.data
                )
                require_matching_results(options.duckdb, Path(scratch, f"{name}.parquet"), duckdb_output)
                times[name] = (warpline_time, duckdb_time)
                line += f"  DuckDB {duckdb_time:6.2f} s  {duckdb_time / warpline_time:5.1f} times"
            print(line, flush=True)
    if options.chart and times:
        options.chart.write_text(render_chart(times))


if __name__ == "__main__":
    main()
