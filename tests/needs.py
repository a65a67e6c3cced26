"""Skips a test whose outside part is absent, except in CI, where nothing may be skipped."""

import os

import pytest


def need(present, reason):
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI skips nothing: {reason}")
    pytest.skip(reason)
