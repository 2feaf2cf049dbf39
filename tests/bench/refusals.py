"""What it costs to refuse each kind of request that asks for too much: `tests/python -m bench.refusals`.

Each goes to a new daemon. Its time is that of the processor, in the daemon and its converters, which other work on the
machine does not lengthen. Its memory is the peak of the largest of those processes.
"""

import argparse
import json
import os
import signal
import time
from collections.abc import Iterator

from e2e import excesses
from e2e.excesses import Request
from harness import Daemon

SPHERE = b'{"objects": [{"type": "sphere", '


def requests() -> Iterator[tuple[str, Request]]:
    for name, (request, _, _) in excesses.REFUSALS.items():
        yield name, request
    yield "an empty EXR", excesses.texture(excesses.exr(excesses.LARGEST_SIDE))
    yield "a document's bytes", b" " * (129 << 20)
    yield "JSON values", b'{"metadata": [' + b"0," * (1 << 24) + b"0]}"
    yield "instances", SPHERE + b'"instances": [' + b"{}," * 4_000_000 + b"{}]}]}"
    yield "lights", b'{"objects": [], "lights": [' + b"{}," * 1_000_000 + b"{}]}"
    yield "a population's operations", json.dumps({"expressions": ["+".join(["fbm(x,y,x,8)"] * 300)] * 9000}).encode()


def measure(request: Request | None) -> tuple[int, float, float, int]:
    """The status, the seconds by the clock and of the processor, and the KiB of memory."""
    with Daemon() as daemon:
        began = time.monotonic()
        status = daemon.client.post("/v1/render", request).status if request else 0
        seconds = time.monotonic() - began
        daemon.process.send_signal(signal.SIGTERM)
        _, _, used = os.wait4(daemon.process.pid, 0)
    return status, seconds, used.ru_utime + used.ru_stime, used.ru_maxrss


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(f"{'':28}{'status':>8}{'seconds':>9}{'processor':>11}{'MiB':>7}")
    for name, request in [("no request", None), *requests()]:
        status, seconds, processor, kibibytes = measure(request)
        print(f"{name:28}{status:8}{seconds:9.2f}{processor:11.2f}{kibibytes >> 10:7}")


if __name__ == "__main__":
    main()
