"""The command that shows prevalence over time."""

import sys

from prevalent.cli import flags
from prevalent.cli.backend import backend
from prevalent.cli.output import cell, print_csv, print_json, print_table
from prevalent.drift.flat import COLUMNS, flat_rows
from prevalent.drift.options import DRIFT_OPTIONS, FORMAT
from prevalent.options import Options

_STATES = {"few_rows": "too few rows", "poor_fit": "poor fit"}


@flags.taking((*DRIFT_OPTIONS, FORMAT))
def drift(
    name: flags.Name,
    options: Options,
    url: flags.Url = None,
    registry: flags.Registry = None,
    database: flags.Database = None,
    json: flags.Json = False,
    csv: flags.Csv = False,
) -> None:
    """Show a stream's prevalence over time, with its alarms."""
    asked = dict(options)
    form = asked.pop("format", "json" if json else "csv" if csv else None)
    with backend(url, registry, database) as service:
        answer = service.drift(name, **asked)
    points = answer["points"]
    if form == "json":
        print_json(answer)
    elif form == "rows":
        print_json([dict(zip(COLUMNS, row, strict=True)) for row in flat_rows(points)])
    elif form == "csv":
        print_csv(COLUMNS, flat_rows(points))
    elif not points:
        print(
            f"No batches are recorded there. Record one with: prevalent estimate {name} FILE "
            f"--stream {cell(answer['stream'])}",
            file=sys.stderr,
        )
    else:
        classes = list(dict.fromkeys(label for point in points for label in point["prevalence"]))
        rows = (
            [
                *(point[field] for field in ("time", "version", "n")),
                *(point["prevalence"].get(label) for label in classes),
                f"drift: {cell(point['changed'])}"
                if point["drift"]
                else _STATES.get(point["state"], point["state"]),
            ]
            for point in points
        )
        print_table((f"{answer['window']} from", "version", "rows", *classes, "state"), rows)
