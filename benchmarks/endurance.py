"""The long runs: rounds of `kill -9`, and a mixed load through the gateway. Needs PostgreSQL and nginx."""

import argparse
import time
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from prevalent import Client
from tests import gateway, samples
from tests.crashes import survive_kills
from tests.postgres import Postgres
from tests.traffic import traffic


def kills(folder: Path, postgres: Postgres, rounds: int) -> None:
    for name, database in (("SQLite", None), ("PostgreSQL", postgres.new_database())):
        (folder / name).mkdir()
        batches, jobs = survive_kills(folder / name, rounds, database)
        print(
            f"{name}: {rounds} kills; {batches:,} batches and {jobs} jobs, each there exactly once",
            flush=True,
        )


def mixed_load(folder: Path, postgres: Postgres, minutes: float, pause: float) -> None:
    authorised = {"Authorization": f"Bearer {gateway.KEY}"}
    with (
        gateway.stack(folder, postgres.new_database()) as stack,
        httpx.Client(base_url=f"{stack.url}/v1/models", headers=authorised, timeout=120) as http,
    ):
        for name, body in (("table", samples.table()), ("text", samples.texts())):
            Client(stack.url, gateway.KEY).train(name, body)
        table, texts = samples.unlabelled(samples.table(100)), samples.unlabelled(samples.texts(100))
        large, turns = samples.as_csv(samples.unlabelled(samples.table(5000))), count()
        rare = [
            lambda: http.post("/table/estimate?method=hdy", content=large),
            lambda: http.post("/text/classify", json=texts),
            lambda: http.get("/table/drift"),
            lambda: http.get(f"{stack.url}/metrics"),
            lambda: http.post("/table/estimate", content="x0\nnot a number\n"),
            lambda: http.get("/text"),
        ]

        def other() -> int:
            if (turn := next(turns)) % 100 == 0:
                return http.post(
                    "/table/train?wait=100&classifier=logistic&promote=true", json=samples.table()
                ).status_code
            return rare[turn % len(rare)]().status_code

        steady = [
            lambda: http.post("/table/estimate?stream=default", json=table).status_code,
            lambda: http.post("/text/estimate?stream=default", json=texts).status_code,
        ]
        print("| Minute | Requests | Replica 1, MB | Replica 2, MB | Worker, MB |\n|--:|--:|--:|--:|--:|")
        with traffic(*steady, other, pause=pause, seconds=60 * minutes + 60) as statuses:
            for step in range(1, 11):
                time.sleep(6 * minutes)
                families = [process.family() for process in (*stack.replicas, stack.worker)]
                sizes = [f"{sum(p.memory_info().rss for p in family) / 2**20:.0f}" for family in families]
                print(f"| {minutes * step / 10:g} | {len(statuses):,} | {' | '.join(sizes)} |", flush=True)
        print(f"\nStatuses: {dict(sorted(Counter(statuses).items()))}")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50, help="Kills on each database")
    parser.add_argument("--minutes", type=float, default=10, help="Length of the mixed load")
    parser.add_argument("--pause", type=float, default=0.08, help="Seconds between one client's requests")
    args = parser.parse_args(argv)
    with TemporaryDirectory() as name, Postgres() as postgres:
        if args.rounds:
            kills(Path(name), postgres, args.rounds)
        if args.minutes:
            mixed_load(Path(name), postgres, args.minutes, args.pause)


if __name__ == "__main__":
    main()
