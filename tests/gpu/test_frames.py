"""A batch's frames on the GPU, where meshes, trees and images are put in place piece by piece."""

import pytest

from e2e import datasets
from gpu.test_sanitizer import sanitized_daemon, started_worker

FRAMES = 60


def test_frames_of_a_random_dataset_are_the_same_jobs_sent_alone(client, report):
    datasets.check_frames_against_single_jobs(client, FRAMES, width=320, height=240, samples=8)
    report(f"{FRAMES} frames of {len(datasets.PASSES)} passes have the same bits")


@pytest.mark.parametrize("tool", ["memcheck", "initcheck"])
def test_no_frame_reads_what_was_not_put_in_place(tool, device):
    with sanitized_daemon(tool, device) as daemon:
        worker = started_worker(daemon.client)
        datasets.submit(daemon.client, 16, width=37, height=21, samples=2)
        assert started_worker(daemon.client) == worker, "the worker died and was replaced"
