"""Stores small models and a history in today's format, with their answers: `python -m tests.formats`.

Run it when the format's number goes up, and keep the older folders: each must go on loading.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from prevalent.cli.local import Local
from prevalent.operations.service import Service
from prevalent.registry.versions import FORMAT
from prevalent.settings import Settings
from prevalent.wire import to_json
from tests import samples

FIXTURES = Path(__file__).parent / "fixtures"
MODELS = {
    "scores": (samples.scores, {}),
    "text": (samples.texts, {}),
    "table": (samples.table, {"classifier": "logistic"}),
    "trees": (samples.table, {"classifier": "boosting"}),
    "two-way": (samples.texts, {"classifier": "two-way-poisson", "components": 1, "clusters": 3}),
}


def answers(local, batches):
    """Shares and probabilities of each model, and the stored history's points."""
    found = {
        "history": [[p["n"], *p["prevalence"].values()] for p in local.drift("scores", window="1d")["points"]]
    }
    for name, batch in batches.items():
        estimate, rows = local.estimate(name, to_json(batch)), local.classify(name, to_json(batch))
        found[name] = [list(estimate["prevalence"].values()), *rows["probabilities"][::10].tolist()]
    return found


def write(target):
    batches = {name: samples.unlabelled(sample(30, 0.3, seed=1)) for name, (sample, _) in MODELS.items()}
    with (
        TemporaryDirectory() as folder,
        closing(Service(Settings(registry=folder, database=None))) as service,
    ):
        local = Local(service)
        for name, (sample, options) in MODELS.items():
            local.train(name, to_json(sample(60)), None, progress=lambda *_: None, folds=2, **options)
        for day in (1, 2, 3):
            rows = samples.unlabelled(samples.scores(50, day / 5, seed=day))
            local.estimate("scores", to_json(rows | {"times": [f"2027-01-0{day}T12:00:00Z"] * 50}))
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(folder, target / "registry", ignore=shutil.ignore_patterns(".prevalent"))
        with closing(sqlite3.connect(service.settings.state / "history.db")) as history:
            (target / "history.sql").write_text("\n".join(history.iterdump()) + "\n")
        (target / "expected.json").write_bytes(
            to_json({"batches": batches, "answers": answers(local, batches)})
        )


def restore(fixture, folder):
    """Makes `folder` a registry of the fixture. Returns its batches and their expected answers."""
    shutil.copytree(fixture / "registry", folder, dirs_exist_ok=True)
    (folder / ".prevalent").mkdir()
    with closing(sqlite3.connect(folder / ".prevalent" / "history.db")) as history:
        history.executescript((fixture / "history.sql").read_text())
    return json.loads((fixture / "expected.json").read_text())


if __name__ == "__main__":
    write(FIXTURES / f"format-{FORMAT}")
