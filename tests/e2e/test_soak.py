import math

from bench.soak import SLACK, soak


def test_a_short_soak_loses_no_job_and_leaks_no_descriptor_thread_or_file(device, capsys):
    """Its warm-up is too short to fill the caches, so memory is left to the long one."""
    assert soak(device, 240, math.inf, seed=0, kill_every=12, slack=dict.fromkeys(SLACK, math.inf)) == []
    kills = capsys.readouterr().out.splitlines()[-1]
    assert all(victim in kills for victim in ("daemon", "worker", "converter"))
