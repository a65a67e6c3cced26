"""The Python client of the service."""

from prevalent.client.client import Client

__all__ = ["Client"]
