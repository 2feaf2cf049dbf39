import shutil

import pytest

from bench.failures import fail_calls


@pytest.mark.unsanitized
@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
@pytest.mark.parametrize(("error", "one_in"), [("memory", 60), ("space", 12)])
def test_a_sample_of_failed_calls_gives_a_right_picture_or_the_true_reason(error, one_in):
    outcomes = fail_calls([(error, "upload", "keep")], repeats=1, one_in=one_in, seed=1)
    assert outcomes.total() > 0
    assert not outcomes["went wrong"]
