"""How soon formulas that the daemon has never seen come back through HTTP: `tests/python -m bench.formulas`."""

import argparse
import io
import json
import random
import time
from collections.abc import Callable
from http.client import HTTPConnection

import numpy as np

from bench.sharing import summary
from harness import Client, Daemon, Json, Reply, with_query

UNARY = ("sin({})", "cos({})", "tanh({})", "abs({})", "psqrt({})", "plog({})")
BINARY = ("({} + {})", "({} - {})", "({} * {})", "pdiv({}, {})", "min({}, {})", "max({}, {})")
UNARY_SHARE = 0.3


def tree(nodes: int) -> str:
    if nodes == 1:
        return random.choice(("x", "y", f"{random.uniform(0, 2):.3f}"))
    if nodes == 2 or random.random() < UNARY_SHARE:
        return random.choice(UNARY).format(tree(nodes - 1))
    left = random.randint(1, nodes - 2)
    return random.choice(BINARY).format(tree(left), tree(nodes - 1 - left))


def stored_noise(client: Client, side: int) -> str:
    file = io.BytesIO()
    np.save(file, np.random.default_rng(0).random((side, side, 3), np.float32))
    return "sha256:" + str(client.request("POST", "/v1/assets", file.getvalue()).json()["sha256"])


def timed(client: Client, connection: HTTPConnection, path: str, document: Json) -> tuple[float, Reply]:
    """Until the answer's last byte. It includes connecting, if the connection is closed."""
    body = json.dumps(document).encode()
    start = time.perf_counter()
    connection.request("POST", path, body, client.credentials())
    response = connection.getresponse()
    reply = Reply(response.status, response.headers, response.read())
    return time.perf_counter() - start, reply


def measure(
    client: Client, title: str, path: str, make: Callable[[], Json], requests: int, reconnects: bool = True
) -> None:
    """One request comes first and is not counted, since it decodes the images."""
    seconds, stats, connection = [], [], client.connect()
    for _ in range(requests + 1):
        took, reply = timed(client, connection, path, make())
        if reconnects:
            connection.close()
        assert reply.status in (200, 201), reply.body[:2000]
        job = client.get(reply.headers["Location"]).expect(200).json()
        assert job["state"] == "done", job
        client.request("DELETE", reply.headers["Location"]).expect(204)
        seconds.append(took)
        stats.append(job["stats"])
    connection.close()
    medians = {key: 1000 * np.median([each[key] for each in stats[1:]]) for key in stats[0]}
    print(
        f"{title}: {summary(seconds[1:])}; first {1000 * seconds[0]:.1f} ms\n"
        f"    loading {medians['load_seconds']:.1f} ms, on the device {medians['device_seconds']:.1f} ms, "
        f"from then to the last launch {medians['render_seconds']:.1f} ms; "
        f"longest launch {max(each['longest_launch_ms'] for each in stats):.1f} ms",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.formulas", description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--requests", type=int, default=30, help="for each of the first four lines (30)")
    parser.add_argument("--population", type=int, default=1024)
    parser.add_argument("--side", type=int, default=512, help="of the target, in pixels (512)")
    parser.add_argument(
        "--quick", action="store_true", help="leave out the largest population and the dearest formulas"
    )
    arguments = parser.parse_args()
    random.seed(0)
    with Daemon(devices=arguments.device) as daemon:
        client = daemon.client
        target = stored_noise(client, arguments.side)
        scores = with_query("/v1/render", {"format": "json"})
        picture = with_query("/v1/render", {"width": 1920, "height": 1080})

        def population(count: int) -> Json:
            return {"expressions": [tree(100) for _ in range(count)], "target": target}

        def colour() -> Json:
            return {"expression": f"rgb({tree(33)}, {tree(33)}, {tree(33)})"}

        def generation() -> Json:
            return population(arguments.population)

        title = f"{arguments.population} formulas of 100 nodes, scored at {arguments.side}x{arguments.side}"
        measure(client, title, scores, generation, arguments.requests)
        measure(client, "the same, on an open connection", scores, generation, arguments.requests, reconnects=False)
        measure(client, "the same, synced to disk", "/v1/jobs?wait=600", generation, arguments.requests)
        measure(client, "one formula of 100 nodes as a PNG of 1920x1080", picture, colour, arguments.requests)
        if arguments.quick:
            return
        largest = population(100_000)
        measure(client, "100,000 formulas", scores, lambda: largest, 1)
        windows = "box_mean(photo, 32) + box_max(photo, 15)"  # Near the limit on cost.
        for precision in ("single", "double"):
            path = f"{picture}&precision={precision}"
            measure(client, f"10,000 nodes in {precision} precision", path, lambda: {"expression": tree(10_000)}, 1)
            wide = {"expression": windows, "inputs": {"photo": target}}
            measure(client, f"the widest windows in {precision} precision", path, wide.copy, 1)


if __name__ == "__main__":
    main()
