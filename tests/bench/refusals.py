"""What it costs to refuse each kind of request that asks for too much: `tests/python -m bench.refusals`.

Each goes to a new daemon. Its time is that of the processor, in the daemon and its converters, which other work on the
machine does not lengthen. Its memory is the peak of the largest of those processes, and is never less than this
program's own.
"""

import argparse
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path

from e2e import excesses
from e2e.excesses import Request
from harness import Daemon

SPHERE = b'{"objects": [{"type": "sphere", '


# These are made when they are needed, and cost too much for the tests.
LARGE: dict[str, Callable[[], Request]] = {
    "an empty EXR": lambda: excesses.texture(excesses.exr(excesses.LARGEST_SIDE)),
    "a document's bytes": lambda: b" " * (129 << 20),
    "JSON values": lambda: b'{"metadata": [' + b"0," * (1 << 24) + b"0]}",
    "instances": lambda: SPHERE + b'"instances": [' + b"{}," * 4_000_000 + b"{}]}]}",
    "lights": lambda: b'{"objects": [], "lights": [' + b"{}," * 1_000_000 + b"{}]}",
    "a population's operations": lambda: {"expressions": ["+".join(["fbm(x,y,x,8)"] * 300)] * 9000},
}


def measure(name: str) -> tuple[int, float, float, int]:
    """The status, the seconds by the clock and of the processor, and the KiB of memory."""
    Path("/proc/self/clear_refs").write_text("5")  # A child's peak starts from its parent's.
    with Daemon() as daemon:
        request = LARGE[name]() if name in LARGE else excesses.REFUSALS[name][0]
        began = time.monotonic()
        status = daemon.client.post("/v1/render", request).status
        seconds = time.monotonic() - began
        daemon.process.send_signal(signal.SIGTERM)
        _, _, used = os.wait4(daemon.process.pid, 0)
    return status, seconds, used.ru_utime + used.ru_stime, used.ru_maxrss


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(f"{'':28}{'status':>8}{'seconds':>9}{'processor':>11}{'MiB':>7}")
    for name in [*excesses.REFUSALS, *LARGE]:
        status, seconds, processor, kibibytes = measure(name)
        print(f"{name:28}{status:8}{seconds:9.2f}{processor:11.2f}{kibibytes >> 10:7}")


if __name__ == "__main__":
    main()
