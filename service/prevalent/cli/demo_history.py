"""Fills the demo's history: a month of synthetic tickets, in which an outage begins in one region."""

import random
import time

from prevalent.cli.demo_data import tickets
from prevalent.cli.local import Local
from prevalent.wire import to_json

_DAYS = 30
_BAD_DAYS = 6
_DAY = 86_400
_ROWS = {"Americas": 260, "Asia": 160, "Europe": 220}
_USUAL = {"billing": 0.52, "login": 0.33, "outage": 0.15}
_BAD = {"billing": 0.26, "login": 0.16, "outage": 0.58}


def fill_history(local: Local, model: str) -> None:
    rng, now = random.Random(0), int(time.time())
    for stream, scale in (("email", 1.0), ("chat", 0.6)):
        body: dict[str, list[object]] = {"texts": [], "times": [], "segments": []}
        for ago in range(_DAYS):
            for region, rows in _ROWS.items():
                shares = _BAD if (stream, region) == ("email", "Europe") and ago < _BAD_DAYS else _USUAL
                size = round(rows * scale * rng.uniform(0.7, 1.3))
                # Drawn, so that days differ as real ones do.
                drawn = rng.choices(list(shares), list(shares.values()), k=size)
                day = {topic: drawn.count(topic) / size for topic in shares}
                texts = tickets(day, size, rng.randrange(10**6))["texts"]
                body["texts"] += texts
                body["times"] += [1000 * (now - ago * _DAY)] * len(texts)
                body["segments"] += [region] * len(texts)
        local.estimate(model, to_json(body), stream=stream)
        local.set_stream(model, stream, window="1d")
