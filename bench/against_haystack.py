"""Footnote beside Haystack's hybrid pipeline, in one run, with the same models and cold caches.

Usage: python -m bench.against_haystack SET ENVIRONMENT. SET holds pages/ and queries.jsonl.
ENVIRONMENT is a folder for Haystack's packages, made if it is missing. It redraws docs/speed.svg.

Footnote's indexing times count from the start of its command.
Haystack's leaves out imports and loading models.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.processes import Run, finish, footnote, report
from bot.cli.runner import EMBEDDING_FOLLOWS
from tests.company import ROOT, Company

_PACKAGES = (["torch==2.13.0"], ["haystack-ai==3.4.1", "sentence-transformers-haystack"])


def haystack(folder: Path, environment: Path) -> tuple[float, float, float]:
    python = environment / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        for packages in _PACKAGES:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    process = subprocess.Popen(
        [python, ROOT / "bench/haystack_pipeline.py", folder],
        env={**os.environ, "HAYSTACK_TELEMETRY_ENABLED": "False"},
        stdout=subprocess.PIPE,
        text=True,
    )
    run = finish(process, time.perf_counter())
    timings = json.loads(run.output)
    return median(timings["milliseconds"]), timings["indexing"], run.megabytes


def timed_sync(company: Company) -> tuple[float, Run]:
    """The seconds until every page can be found, and the whole run."""
    started = time.perf_counter()
    process = company.start("sync", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    next(line for line in process.stdout if EMBEDDING_FOLLOWS[:20] in line)
    return time.perf_counter() - started, finish(process, started)


def chart(rows: list[tuple[str, str, float, float]]) -> str:
    parts = []
    for number, (name, unit, ours, theirs) in enumerate(rows):
        top = 14 + number * 78
        parts.append(f'<text x="14" y="{top + 12}" font-weight="bold">{name}</text>')
        bars = ("Footnote", ours, "#1f6feb"), ("Haystack", theirs, "#9aa4b2")
        for line, (label, value, colour) in enumerate(bars):
            y, width = top + 20 + line * 22, 420 * value / max(ours, theirs)
            parts.append(
                f'<text x="14" y="{y + 13}">{label}</text>'
                f'<rect x="86" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>'
                f'<text x="{width + 92:.0f}" y="{y + 13}">{value:,.0f} {unit}</text>'
            )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="600" height="328" font-family="sans-serif" '
        'font-size="13">\n<rect width="600" height="328" fill="white"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def main(folder: Path, environment: Path) -> None:
    queries = [json.loads(line) for line in (folder / "queries.jsonl").open()]
    lines = [
        json.dumps({"question": each["text"], "history": each.get("history")}) for each in queries
    ]
    with tempfile.TemporaryDirectory() as temporary:
        company = Company(Path(temporary))
        company.configure(
            f'[sources.pages]\ntype = "folder"\npath = {json.dumps(str(folder / "pages"))}'
        )
        (company.folder / "twice.jsonl").write_text("\n".join(lines * 2))
        footnote(company, "doctor")  # Downloads the models.
        findable, sync = timed_sync(company)
        batch = footnote(company, "ask", "--batch", "twice.jsonl")
        cold = median(footnote(company, "ask", each["text"]).seconds for each in queries[:5])
        helping = median(footnote(company, "--help").seconds for _ in range(5))
    times = [json.loads(line)["timings_ms"]["total"] for line in batch.output.splitlines()]
    answering, indexing, memory = haystack(folder, environment)
    rows = [
        ("Median time to answer", "ms", median(times[: len(lines)]), answering),
        ("Time until every page can be found", "s", findable, indexing),
        ("Time until every page is embedded", "s", sync.seconds, indexing),
        ("Peak memory", "MB", max(sync.megabytes, batch.megabytes), memory),
    ]
    (ROOT / "docs/speed.svg").write_text(chart(rows))
    report(
        [
            *(
                (f"{name}, {a:,.0f} {unit} against {b:,.0f} {unit} (ratio)", a / b, limit)
                for (name, unit, a, b), limit in zip(rows, (0.08, 0.03, 0.25, 0.17), strict=True)
            ),
            ("A repeated question, median (ms)", median(times[len(lines) :]), 20),
            ("footnote ask from a cold process, median of 5 (s)", cold, 3),
            ("footnote --help, median of 5 (s)", helping, 0.3),
        ]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
