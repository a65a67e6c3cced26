"""A load generator that costs so little that the server is what gets measured."""

import re
import selectors
import socket
import time
from contextlib import ExitStack

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


def hammer(port: int, path: str, body: bytes, seconds: float, connections: int) -> tuple[int, float]:
    """Posts `body` to loopback on kept-alive connections. Returns the answers and the seconds they took."""
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    request = f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
    answers, started = 0, time.perf_counter()
    with ExitStack() as stack, selectors.DefaultSelector() as waiting:
        for _ in range(connections):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=120))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sendall(request)
            waiting.register(connection, selectors.EVENT_READ, (connection, bytearray()))
        while waiting.get_map():
            ready = waiting.select(120)
            if not ready:
                raise TimeoutError(f"{path} did not answer.")
            for key, _ in ready:
                connection, received = key.data
                received += (chunk := connection.recv(1 << 16))
                headers, ended, content = received.partition(b"\r\n\r\n")
                if not chunk or (ended and not headers.startswith(b"HTTP/1.1 200")):
                    raise RuntimeError(f"{path} answered {bytes(received[:600])!r}")
                if ended and len(content) >= int(_LENGTH.search(headers)[1]):
                    answers += 1
                    received.clear()
                    if time.perf_counter() - started < seconds:
                        connection.sendall(request)
                    else:
                        waiting.unregister(connection)
    return answers, time.perf_counter() - started
