"""No launch comes near a display's watchdog, or holds up another job for long."""

import pytest

from bench import catalogue
from bench.checks import find_or_skip
from gpu import scenes

MOST_MS = 20


@pytest.fixture
def check_launches(client, report):
    def check(scene, **overrides):
        job = client.wait(client.submit(scene, **overrides))
        assert job["state"] == "done", job["error"]
        client.request("DELETE", f"/v1/jobs/{job['id']}")
        stats = job["stats"]
        report(
            f"longest {stats['longest_launch_ms']:.1f} ms, {stats['launches']} launches"
            f" in {stats['render_seconds']:.3f} s, {stats['samples'] / stats['render_seconds'] / 1e6:.0f} M samples/s"
        )
        assert 0 < stats["longest_launch_ms"] <= MOST_MS

    return check


@pytest.mark.parametrize("name", catalogue.ENTRIES)
def test_launches_at_own_size(check_launches, name):
    check_launches(find_or_skip(name).load(), samples=128)


@pytest.mark.parametrize("name", ["cover", "forest"])
def test_launches_at_8k(check_launches, name):
    check_launches(find_or_skip(name).load(), width=7680, height=4320, samples=4)


def test_launches_in_glass(check_launches):
    check_launches(scenes.glass_under_sky(), samples=16)


def test_launches_with_the_dearest_textures(check_launches):
    check_launches(scenes.dearest_textures(), samples=64, passes="color,albedo")
