"""The pyramid and compaction match plain loops, under each tool of compute-sanitizer. primitives.cu has the cases."""

import subprocess

import pytest

from gpu.test_sanitizer import CLEAN_SUMMARIES, sanitizer_command
from harness import KILND


@pytest.mark.parametrize("tool", CLEAN_SUMMARIES)
def test_pyramid_and_compaction_match_plain_loops(tool, report):
    command = [*sanitizer_command(tool, first_port=25000), KILND.with_name("kilnd-primitives")]
    run = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert run.returncode == 0, run.stdout[-4000:]
    assert CLEAN_SUMMARIES[tool] in run.stdout
    report(next(line for line in run.stdout.splitlines() if line.endswith("match")))
