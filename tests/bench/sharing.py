"""How soon a shared device answers, and what sharing costs: `tests/python -m bench.sharing`."""

import argparse
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bench import catalogue
from harness import Client, Daemon, Scene, wait_for

PREVIEW = {"width": 640, "height": 360, "samples": 16, "priority": "interactive"}
ENDLESS = {"width": 1920, "height": 1080, "samples": 1 << 20}
CONCURRENT_JOBS = 8


def stored(client: Client, name: str) -> bytes:
    benchmark = catalogue.find(name)
    assert benchmark, f"{name} is in the repository"
    return benchmark.store(client)


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def summary(seconds: list[float]) -> str:
    median, p99, most = np.percentile(seconds, [50, 99, 100]) * 1000
    return f"median {median:.1f} ms, p99 {p99:.1f} ms, longest {most:.1f} ms, of {len(seconds)}"


def start_endless(client: Client, scene: Scene | bytes, priority: str) -> str:
    job_id = client.submit(scene, priority=priority, **ENDLESS)
    wait_for(lambda: client.job(job_id)["progress"] > 0, "the long job to run")
    return job_id


def time_previews(client: Client, scene: bytes, count: int) -> list[float]:
    """From connecting to the last byte of the PNG, at moments that do not keep step with the launches."""
    seconds = []
    for _ in range(count + 1):
        time.sleep(random.uniform(0.01, 0.03))
        seconds.append(seconds_of(lambda: client.post("/v1/render", scene, **PREVIEW).expect(200)))
    return seconds[1:]


def time_cancel(client: Client, scene: bytes) -> float:
    """From sending the request until the device has no job, which includes storing the job's picture."""
    job_id = client.submit(scene, width=640, height=360, samples=1 << 20, channel="cancelled")
    wait_for(lambda: client.job(job_id)["progress"] > 0, "the job to run")
    time.sleep(random.uniform(0, 0.02))

    def cancel() -> None:
        client.act(job_id, "cancel")
        while client.devices()[0]["state"] == "busy":
            pass

    return seconds_of(cancel)


def throughput(clients: list[Client], scene: bytes, samples: int) -> float:
    """Samples of a frame for each second, from the first request to the last picture."""
    each = samples // len(clients)
    with ThreadPoolExecutor(len(clients)) as pool:
        return samples / seconds_of(lambda: list(pool.map(lambda client: client.render(scene, samples=each), clients)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sharing", description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--requests", type=int, default=200, help="interactive requests for each line (200)")
    parser.add_argument("--samples", type=int, default=4096, help="of all the concurrent jobs together (4096)")
    arguments = parser.parse_args()
    with Daemon(devices=arguments.device) as daemon:
        users = [daemon.client.issue(user=f"user{number}") for number in range(CONCURRENT_JOBS)]
        ada, bob = users[:2]
        scenes = {name: stored(ada, name) for name in ("cornell", "cover", "lamps", "forest")}
        print("cornell on an idle device:", summary(time_previews(ada, scenes["cornell"], arguments.requests // 4 + 1)))
        for owner, whose, priority, names in (
            (bob, "another user's", "background", list(scenes)),
            (ada, "one's own", "normal", ["cornell"]),
        ):
            job_id = start_endless(owner, stored(owner, "forest"), priority)
            for name in names:
                print(
                    f"{name} under {whose} {priority} render:",
                    summary(time_previews(ada, scenes[name], arguments.requests)),
                )
            owner.request("DELETE", f"/v1/jobs/{job_id}").expect(204)
        print("cancel:", summary([time_cancel(ada, scenes["forest"]) for _ in range(arguments.requests // 4 + 1)]))
        alone = throughput(users[:1], scenes["cornell"], arguments.samples)
        together = throughput(users, scenes["cornell"], arguments.samples)
        print(f"{CONCURRENT_JOBS} users' jobs at once reach {together / alone:.1%} of one job's throughput")


if __name__ == "__main__":
    main()
