"""With one seed, the GPU and the CPU draw the same random numbers. So their paths part only where rounding sends a
ray to another surface, and their pictures differ far less than those of two seeds do.

Lessons spread each such parting over many later paths. In `staircase` that comes to half the noise, so it is compared
where it takes none: with two bounces, and in a small picture. test_references checks its steered picture."""

import pytest

from bench import catalogue, compare
from bench.checks import find_or_skip
from gpu import scenes
from harness import Daemon

MOST_SHARE_OF_NOISE = 0.1


@pytest.fixture(scope="session")
def cpu_client():
    with Daemon(devices="cpu") as daemon:
        yield daemon.client


@pytest.fixture
def check_agreement(client, cpu_client, report):
    def check(scene, samples=8, **overrides):
        cpu = cpu_client.render(scene, samples=samples, seed=1, **overrides)
        gpu, other_seed = (client.render(scene, samples=samples, seed=seed, **overrides) for seed in (1, 2))
        share = compare.noise(gpu, cpu) / compare.noise(gpu, other_seed)
        brightness = compare.brightness_error(gpu, gpu, cpu)
        report(f"{share:.2%} of the noise, brightness {brightness:.2%}")
        assert share <= MOST_SHARE_OF_NOISE
        assert brightness <= compare.MOST_BRIGHTNESS_ERROR

    return check


@pytest.mark.parametrize("name", [name for name in catalogue.ENTRIES if name != "staircase"])
def test_scene_matches_cpu(check_agreement, name):
    scene = find_or_skip(name).at_quarter_size()
    check_agreement(scene.load(), **scene.size())


def test_staircase_matches_cpu_without_lessons(check_agreement):
    scene = find_or_skip("staircase").at_quarter_size()
    check_agreement(scene.load(), **scene.size(), bounces=2)
    check_agreement(scene.load(), width=45, height=80, samples=128)


@pytest.mark.parametrize("name", scenes.VARIANTS)
def test_variant_matches_cpu(check_agreement, name):
    check_agreement(scenes.variant(name), width=161, height=91)
