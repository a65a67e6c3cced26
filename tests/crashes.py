"""Kills a busy service again and again, then checks that nothing was lost, doubled or left behind."""

import random
import time
import uuid
from contextlib import suppress

import psutil

from prevalent import NotFoundError, UnavailableError
from tests import samples
from tests.servers import Server, gone, until
from tests.traffic import recorded, traffic

BATCH = {"scores": [0.1, 0.9, 0.8]}


def persist(call, *arguments, **options):
    """Repeats a call until the service is back, sooner than the client's own retries would."""

    def attempt():
        with suppress(UnavailableError):
            return call(*arguments, **options)

    return until(attempt, 120, 0.2)


def survive_kills(folder, rounds, database=None, seed=0):
    """Returns how many batches and jobs were acknowledged."""
    rng, server, seen = random.Random(seed), Server(folder, database=database), []
    client, batches, jobs = server.client, [], []

    def record():
        key = uuid.uuid4().hex
        batches.append(
            persist(client.estimate, "steady", BATCH, stream="default", idempotency_key=key)["batch_id"]
        )

    def train():
        body, key = samples.scores(seed=len(jobs)), uuid.uuid4().hex
        jobs.append(persist(client.submit, "busy", body, idempotency_key=key)["id"])
        until(lambda: persist(client.job, jobs[-1])["state"] not in ("queued", "running"), 120, 0.02)

    def read_newest():
        with suppress(NotFoundError):
            persist(client.estimate, f"busy@{persist(client.model, 'busy')['versions'][-1]}", BATCH)
        time.sleep(0.05)

    with server:
        server.client.train("steady", samples.scores())
        with traffic(record, record, train, read_newest, seconds=120 * rounds):
            for _ in range(rounds):
                # From a moment when both recording and training are under way again.
                counts = len(batches), len(jobs)
                until(lambda counts=counts: len(batches) > counts[0] and len(jobs) > counts[1], 120, 0.005)
                time.sleep(rng.uniform(0, 0.4))
                seen += (family := server.family())
                # Everything at once, as in a power cut; the main process alone; or the training worker alone.
                worker = [child for child in server.process.children() if child.children()]
                for process in (victims := rng.choice((family, family[:1], worker))):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                until(lambda victims=victims: gone(victims))
                if server.process in victims:
                    server.process.wait()
                    until(lambda family=family: gone(family))
                    server.launch()
                server.wait()
        assert len(set(batches)) == len(batches)
        assert recorded(server.client, "steady") == (len(batches), 3 * len(batches))
        versions = sorted(server.client.job(job)["version"] for job in jobs)
        assert versions == server.client.model("busy")["versions"] == list(range(1, len(jobs) + 1))
        for version in versions:
            server.client.estimate(f"busy@{version}", BATCH)
        state = server.registry / ".prevalent"
        until(lambda: not [*state.glob("uploads/*"), *state.glob("staging")])
        seen += server.family()
    until(lambda: gone(seen))
    return len(batches), len(jobs)
