"""What the HTTP API adds to an answer: the round trip, less the pipeline's own time.

Usage: python -m bench.api. It asks the example handbook's questions, over one connection.
"""

import csv
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from bench.processes import report
from tests.company import ROOT, Company

_ROUNDS = 5


def main() -> None:
    with (ROOT / "examples/questions.csv").open() as file:
        questions = [row["question"] for row in csv.DictReader(file)]
    added = []
    with tempfile.TemporaryDirectory() as temporary:
        company = Company(Path(temporary), {"FOOTNOTE_API_KEY": "key"})
        company.configure(
            f'http.port = 0\n[sources.pages]\ntype = "folder"\npath = "{ROOT}/examples/handbook"'
        )
        with (
            company.serving() as server,
            httpx.Client(headers={"Authorization": "Bearer key"}) as http,
        ):
            for question in questions * _ROUNDS:
                started = time.perf_counter()
                answer = http.post(f"{server.url}/v1/ask", json={"question": question}).json()
                added.append((time.perf_counter() - started) * 1000 - answer["timings_ms"]["total"])
    print(f"At p95 it adds {statistics.quantiles(added, n=20)[-1]:.1f} ms.")
    report([(f"Added by the API, median of {len(added)} (ms)", statistics.median(added), 10)])


if __name__ == "__main__":
    main()
