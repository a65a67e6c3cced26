"""The dashboard: static files with no build step, which use only the public API."""

from pathlib import Path

STATIC = Path(__file__).parent / "static"
