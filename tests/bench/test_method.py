"""The benchmark's own judgement, on noise whose answers are known."""

import numpy as np
import pytest

from bench import catalogue, compare, equal_noise


@pytest.mark.parametrize("power", [0.6, 1, 1.5])
@pytest.mark.parametrize("needed", [1, 3, 31, 100, 256, 700])
def test_search_ends_at_a_measured_count_just_past_the_least(power, needed):
    tried = []

    def noise_at(samples):
        tried.append(samples)
        return samples**-power

    samples = equal_noise.search(noise_at, needed**-power)
    assert samples in tried
    assert needed <= samples <= needed * 1.02
    assert len(tried) <= 5


@pytest.mark.parametrize("noise", [1, 0, float("nan")])
def test_search_gives_up_on_noise_that_does_not_fall(noise):
    tried = []
    with pytest.raises(ValueError, match="noise"):
        equal_noise.search(lambda samples: tried.append(samples) or noise, 0.1)
    assert len(tried) <= 5


@pytest.mark.parametrize(
    ("spoil", "agrees"),
    [
        pytest.param(lambda image: image, True, id="unspoilt"),
        pytest.param(lambda image: image * 1.015, False, id="too bright"),
        pytest.param(lambda image: image[:, ::-1], False, id="mirrored"),
        pytest.param(lambda image: image * np.nan, False, id="NaN"),
    ],
)
def test_judge_sees_through_noise(spoil, agrees):
    reference = compare.load(catalogue.OWN_SCENES / "reference" / "cornell.npy")
    a, b = reference * np.random.default_rng(0).normal(1, 0.1, (2, *reference.shape))
    assert compare.judge(spoil(a), spoil(b), reference)[0] == agrees


def test_judge_refuses_filtered_noise():
    reference = np.ones((64, 64, 3))
    images = np.random.default_rng(0).normal(1, 0.1, (2, *reference.shape))
    assert compare.judge(*images, reference)[0]
    assert not compare.judge(*(images + np.roll(images, 1, axis=1)) / 2, reference)[0]
