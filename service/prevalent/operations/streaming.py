"""An estimate of files too large to post: each chunk is sketched, and the sketches are summed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from prevalent.arrays import Floats
from prevalent.errors import BadInputError, TooLargeError, UnavailableError, quote
from prevalent.modelling.model import Model
from prevalent.operations.batches import Answer, signed
from prevalent.operations.service import Service
from prevalent.options import Options, with_defaults
from prevalent.quantify.catalogue import CONFIDENCE, TARGET
from prevalent.readers.options import DEFAULT_LIMITS, READ_OPTIONS, Limits
from prevalent.readers.read import chunks
from prevalent.registry.versions import Version

_TAKEN = {option.name for option in (*READ_OPTIONS, CONFIDENCE, TARGET)} - {"time_column", "label"}
_MOST_SEGMENTS = 1000


@dataclass
class Sums:
    """The sketch of all rows so far under the key None, and of each segment under its name."""

    sketches: dict[str | None, Floats] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def add(self, sketches: Iterable[tuple[str | None, Floats]], warnings: Iterable[str]) -> None:
        spelt = {name.casefold(): name for name in self.sketches if name}
        for name, sketch in sketches:
            name = name and spelt.get(name.casefold(), name)
            self.sketches[name] = self.sketches.get(name, 0) + sketch
        self.warnings |= dict.fromkeys(warnings)
        if len(self.sketches) > _MOST_SEGMENTS + 1:
            raise TooLargeError(f"There are over {_MOST_SEGMENTS:,} segments. Give by= a coarser column.")


def estimate_files(
    service: Service,
    version: Version,
    paths: Sequence[Path],
    options: Options,
    dask: str | None = None,
    progress: Callable[[float, str], None] = lambda done, stage: None,
) -> Answer:
    """Holds one chunk at a time. With `dask`, that cluster's workers take a file each."""
    for name, value in options.items():
        if name not in _TAKEN and (name, value) != ("method", "auto"):
            raise BadInputError(
                f"Streamed files are estimated by the method 'auto' and not recorded, so the option "
                f"{quote(name)} does not apply. Leave it out, or give one file within the limits."
            )
    # The limits on a body's size do not bind a file that is never held whole.
    limits = replace(service.limits, body_bytes=DEFAULT_LIMITS.body_bytes, rows=DEFAULT_LIMITS.rows)
    work = [(version.model, path.absolute(), dict(options), limits) for path in paths]
    parts = _on_cluster(dask, work) if dask else (sketch_file(*arguments) for arguments in work)
    total = Sums()
    for done, part in enumerate(parts, 1):
        total.add(part.sketches.items(), part.warnings)
        progress(done / len(paths), f"{done} of {len(paths)} files")
    if not total.sketches:
        raise BadInputError("The files have no rows. Give at least one.")
    asked = with_defaults(options, (CONFIDENCE, TARGET))
    estimates = {
        name: version.model.quantifier.from_sketch(sketch, segment=name, **asked).as_json()
        for name, sketch in total.sketches.items()
    }
    answer = estimates.pop(None)
    answer["warnings"] = [*list(total.warnings)[:20], *answer["warnings"]]
    if estimates:
        answer["segments"] = dict(sorted(estimates.items(), key=lambda item: item[0] or ""))
    return signed(version, answer) | {"recorded": False, "batch_id": None}


def sketch_file(model: Model, path: Path, options: Options, limits: Limits) -> Sums:
    sums = Sums()
    try:
        for batch in chunks(path, options, model.schema, limits):
            scored = model.score(batch)
            sums.add([(None, model.quantifier.sketch(scored))], batch.warnings)
            if segments := batch.segments:
                rows = {
                    name: np.flatnonzero(segments.codes == code) for code, name in enumerate(segments.levels)
                }
                sums.add(((name, model.quantifier.sketch(scored.take(at))) for name, at in rows.items()), ())
    except BadInputError as error:
        raise type(error)(f"{path.name}: {error}") from None
    return sums


def _on_cluster(address: str, work: list[tuple[Model, Path, dict[str, object], Limits]]) -> Iterator[Sums]:
    try:
        from dask.delayed import delayed
        from distributed import Client
    except ImportError:
        raise BadInputError("--dask needs the extra 'dask'. In a clone, run: pip install '.[dask]'") from None
    try:
        client = Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise UnavailableError(f"No Dask scheduler answers at {quote(address)}. Check the address.") from None
    with client:
        # In the graph rather than scattered, so that the scheduler can give it out again if a worker dies.
        model = delayed(work[0][0], name=f"model-{client.id}", traverse=False)
        tasks = [delayed(sketch_file)(model, *rest) for _, *rest in work]
        # In order, so that the sum does not depend on which worker was quicker.
        for future in client.compute(tasks):  # type: ignore[no-untyped-call]
            yield future.result()
