"""The registry folder. Readers take no lock; every change is one rename made under one lock."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from prevalent.errors import ConflictError, DamagedError, NotFoundError, listing, nearest
from prevalent.modelling.model import Model
from prevalent.registry import names
from prevalent.registry.files import locked, move, sync_folder, synced
from prevalent.registry.versions import Manifest, Promotion, read_manifest, write_version

ALIASES = "aliases.json"


class _Stored(msgspec.Struct):
    # Outlives the versions, so that their numbers are never reused.
    last: int
    aliases: dict[str, int]


@dataclass
class Entry:
    """What the registry holds under one name."""

    name: str
    versions: list[int]
    aliases: dict[str, int]
    last: int

    def number(self, which: int | str) -> int:
        """The version that a number or an alias means."""
        if isinstance(which, str):
            if which not in self.aliases:
                raise NotFoundError(
                    f"Model '{self.name}' has no alias '{which}'.{nearest(which, self.aliases)} "
                    f"Set it, or name a version, as in '{self.name}@{self.versions[-1]}'."
                )
            which = self.aliases[which]
        if which not in self.versions:
            raise NotFoundError(
                f"Model '{self.name}' has no version {which}. It has {listing(reversed(self.versions))}."
            )
        return which


class Registry:
    def __init__(self, root: Path, state: Path) -> None:
        self.root = root
        self._lock = state / "registry.lock"
        self._staging = state / "staging"

    def names(self) -> list[str]:
        found = (path.name for path in self.root.glob("*") if re.fullmatch(names.NAME, path.name))
        return sorted(name for name in found if self.numbers(name))

    def numbers(self, name: str) -> list[int]:
        paths = (self.root / names.check_name(name)).glob("*")
        return sorted(int(path.name) for path in paths if re.fullmatch(names.NUMBER, path.name))

    def entry(self, name: str) -> Entry:
        entry = self._read(name)
        if not entry.versions:
            raise NotFoundError(
                f"There is no model '{name}'.{nearest(name, self.names()) or ' Train it first.'}"
            )
        return entry

    def locate(self, reference: str) -> Path:
        name, which = names.split(reference)
        return self.folder(name, self.entry(name).number(which))

    def folder(self, name: str, number: int) -> Path:
        return self.root / name / str(number)

    def manifest(self, name: str, number: int) -> Manifest:
        return read_manifest(self.folder(name, number))

    def find(self, name: str, version_id: str) -> int | None:
        """The number under which a version id was published, if it was."""
        for number in reversed(self.numbers(name)):
            with suppress(DamagedError):
                if self.manifest(name, number).id == version_id:
                    return number
        return None

    @contextmanager
    def changing(self) -> Iterator["Changes"]:
        """Takes the lock. Whatever a crash or a failed change left half written is cleared away."""
        with locked(self._lock):
            shutil.rmtree(self._staging, ignore_errors=True)
            try:
                yield Changes(self, self._staging)
            finally:
                shutil.rmtree(self._staging, ignore_errors=True)

    def tidy(self) -> None:
        if self._staging.exists():
            with self.changing():
                pass

    def _read(self, name: str) -> Entry:
        names.check_name(name)
        # Before the listing, so that an alias never names a version newer than the listing.
        try:
            stored = msgspec.json.decode((self.root / name / ALIASES).read_bytes(), type=_Stored)
        except (FileNotFoundError, NotADirectoryError):
            stored = _Stored(0, {})
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise DamagedError(
                f"The file {ALIASES} of model '{name}' is damaged. Restore it, or delete it and set the "
                "aliases again."
            ) from None
        entry = Entry(name, self.numbers(name), stored.aliases, stored.last)
        # A version is published by its rename alone; a crash may have kept the file above from following.
        for number in (number for number in entry.versions if number > stored.last):
            entry.last = number
            with suppress(DamagedError):
                if self.manifest(name, number).promotion.promoted:
                    entry.aliases[names.LIVE] = number
        return entry


class Changes:
    """What may be done while the registry's lock is held."""

    def __init__(self, registry: Registry, staging: Path) -> None:
        self._registry = registry
        self._staging = staging

    def publish(self, name: str, model: Model, version_id: str, promotion: Promotion) -> int:
        registry = self._registry
        number = registry._read(name).last + 1
        staged = self._stage("version")
        write_version(staged, model, version_id, promotion)
        (registry.root / name).mkdir(exist_ok=True)
        sync_folder(registry.root)
        move(staged, registry.folder(name, number))
        # The version is published by now, so a disk that has just filled up is no reason to fail.
        with suppress(OSError):
            self._save(registry._read(name))
        return number

    def set_alias(self, name: str, alias: str, number: int) -> None:
        entry = self._registry.entry(name)
        entry.aliases[names.check_alias(alias)] = entry.number(number)
        self._save(entry)

    def delete_alias(self, name: str, alias: str) -> None:
        entry = self._registry.entry(name)
        if entry.aliases.pop(names.check_alias(alias), None) is None:
            raise NotFoundError(f"Model '{name}' has no alias '{alias}'.{nearest(alias, entry.aliases)}")
        self._save(entry)

    def delete_version(self, name: str, which: int | str) -> int:
        entry = self._registry.entry(name)
        number = entry.number(which)
        if holders := [alias for alias, target in entry.aliases.items() if target == number]:
            raise ConflictError(
                f"Version '{name}@{number}' has the alias {listing(holders)}. Move or delete that first."
            )
        self._remove(entry, [number])
        return number

    def delete_model(self, name: str) -> list[int]:
        entry = self._registry.entry(name)
        entry.aliases.clear()
        self._remove(entry, entry.versions)
        return entry.versions

    def _remove(self, entry: Entry, numbers: list[int]) -> None:
        self._save(entry)
        for number in numbers:
            self._registry.folder(entry.name, number).rename(self._stage(str(number)))
        sync_folder(self._registry.root / entry.name)

    def _save(self, entry: Entry) -> None:
        staged = self._stage(ALIASES)
        with synced(staged) as file:
            file.write(msgspec.json.encode(_Stored(entry.last, entry.aliases)))
        move(staged, self._registry.root / entry.name / ALIASES)

    def _stage(self, name: str) -> Path:
        self._staging.mkdir(exist_ok=True)
        return self._staging / name
