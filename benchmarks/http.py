"""Requests a second through HTTP, beside QuaPy behind a plain FastAPI route; and one worker against two.

Ours computes its interval, shift and fit checks, logs, and records each batch durably. The peer does none
of those. Each figure is the best of several rounds that alternate between the two.
"""

import argparse
import json
import socket
import string
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import polars as pl
import psutil

from benchmarks.load import hammer
from tests.servers import Server, environment, free_port, until

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
GROUPS = ("comp.graphics", "rec.sport.baseball", "sci.med", "sci.space", "talk.politics.guns")
# The posts are respelt letter by letter, so the classes stay as separable as they were.
SPELLINGS = {
    "": {},
    ", Cyrillic": {ord(letter): 0x430 + ord(letter.lower()) - ord("a") for letter in string.ascii_letters},
    # The hardest for a decoder, since one- and two-byte letters alternate unpredictably.
    ", mixed scripts": str.maketrans("eoaud", "\u00e9\u00f6\u0430\u00fc\u0434"),
}


def bodies(data: Path) -> tuple[dict[str, dict], dict[str, bytes]]:
    """The training bodies, and batches of rows that they do not hold."""
    table = pl.read_parquet(data / "tab_magic.parquet").sample(5000, shuffle=True, seed=0)
    rows, labels = table.drop("label").rows(), table["label"].cast(str).to_list()
    posts = pl.read_parquet(data / "text_newsgroups20.parquet").filter(pl.col("label").is_in(GROUPS))
    posts = posts.sample(4000, shuffle=True, seed=0)
    texts = [text.encode("ascii", "ignore").decode() for text in posts["text"]]
    spelt = {name: [text.translate(letters) for text in texts] for name, letters in SPELLINGS.items()}
    known = [[*spelt.values()][row % len(spelt)][row] for row in range(3000)]
    training = {
        "table": {"rows": rows[:4000], "labels": labels[:4000]},
        "text": {"texts": known, "labels": posts["label"][:3000].to_list()},
    }
    batches = {
        "100 rows": {"rows": rows[4000:4100]},
        "1,000 rows": {"rows": rows[4000:]},
        **{f"1,000 posts{name}": {"texts": each[3000:]} for name, each in spelt.items()},
    }
    return training, {name: json.dumps(body, ensure_ascii=False).encode() for name, body in batches.items()}


def cases() -> Iterator[tuple[str, str, str, str, str]]:
    """The group, the batch, our model and method, and the peer's route."""
    for batch in ("100 rows", "1,000 rows"):
        for method in ("dys", "emq", "hdy", "kdey"):
            yield "tables", batch, "table-logistic", method, f"/table/{method}"
    for spelling in SPELLINGS:
        yield "text", f"1,000 posts{spelling}", "text-logistic", "emq", "/text/emq"
    for batch, kind in (("100 rows", "table"), ("1,000 rows", "table"), ("1,000 posts", "text")):
        yield "defaults", batch, f"{kind}-auto", "auto", f"/{kind}/kdey"


@contextmanager
def peer_service(folder: Path) -> Iterator[tuple[psutil.Popen, int]]:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.peer_service", str(port), str(folder)]
    with psutil.Popen(command, env=environment() | ONE_THREAD) as process:
        try:
            until(lambda: process.poll() is not None or _listening(port), 600)
            yield process, port
        finally:
            process.kill()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def measure(sides: list[tuple[psutil.Popen, int, str]], body: bytes, args: argparse.Namespace) -> list[tuple]:
    """For each side, its requests a second and its processor milliseconds a request."""
    rounds: list[list[tuple[float, float]]] = [[] for _ in sides]
    for _ in range(args.rounds):
        for (process, port, path), results in zip(sides, rounds, strict=True):
            hammer(port, path, body, 0.05, 1)
            family = [process, *process.children()]
            before = sum(sum(member.cpu_times()[:2]) for member in family)
            answers, seconds = hammer(port, path, body, args.seconds, args.connections)
            spent = sum(sum(member.cpu_times()[:2]) for member in family) - before
            results.append((answers / seconds, 1000 * spent / answers))
    return [(max(rate for rate, _ in results), min(ms for _, ms in results)) for results in rounds]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--connections", type=int, default=32)
    parser.add_argument("--only", nargs="+", default=["tables", "text", "defaults", "workers"])
    args = parser.parse_args(argv)
    training, batches = bodies(args.data)
    chosen = [case for case in cases() if case[0] in args.only]
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        for kind, body in training.items():
            (folder / f"{kind}.json").write_text(json.dumps(body))
        ours = stack.enter_context(Server(folder))
        for model in sorted({"table-logistic", *(case[2] for case in chosen)}):
            kind, classifier = model.split("-")
            ours.client.train(model, training[kind], classifier=classifier)
        if chosen:
            with peer_service(folder) as peer:
                _against_peer(ours, peer, chosen, batches, args)
        if "workers" in args.only:
            _two_workers(ours, stack.enter_context(Server(folder, workers=2, trainers=0)), batches, args)


def _against_peer(ours: Server, peer: tuple, chosen: list, batches: dict, args: argparse.Namespace) -> None:
    print("| Batch | Model, method | Ours, /s | Peer, /s | Ratio | Ours, CPU ms | Peer, CPU ms | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    ratios: dict[str, list[tuple[float, float]]] = {}
    for group, batch, model, method, route in chosen:
        path = f"/v1/models/{model}/estimate?method={method}&stream=bench"
        sides = [(ours.process, ours.port, path), (*peer, route)]
        (rate, ms), (their_rate, their_ms) = measure(sides, batches[batch], args)
        ratios.setdefault(group, []).append((rate / their_rate, their_ms / ms))
        cells = f"{rate:,.1f} | {their_rate:,.1f} | {rate / their_rate:.1f}x | {ms:.2f} | {their_ms:.2f}"
        print(f"| {batch} | {model}, {method} | {cells} | {their_ms / ms:.1f}x |", flush=True)
    print()
    for group, pairs in ratios.items():
        by_rate, by_time = map(geometric_mean, zip(*pairs, strict=True))
        print(f"Geometric mean, {group}: {by_rate:.1f}x by rate, {by_time:.1f}x by processor time")


def _two_workers(one: Server, two: Server, batches: dict, args: argparse.Namespace) -> None:
    until(lambda: two.log().count('"event":"ready"') == 2, 600)
    print("\n| Batch | Recorded | One worker, /s | Two, /s | Growth |\n|---|---|--:|--:|--:|")
    for batch in ("100 rows", "1,000 rows"):
        for query in ("?stream=bench", ""):
            sides = [
                (side.process, side.port, f"/v1/models/table-logistic/estimate{query}") for side in (one, two)
            ]
            (single, _), (double, _) = measure(sides, batches[batch], args)
            recorded = "yes" if query else "no"
            print(
                f"| {batch} | {recorded} | {single:,.0f} | {double:,.0f} | {double / single:.2f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
