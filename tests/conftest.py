import re
import signal

import pytest

from harness import IS_SANITIZED, SANITIZER_REPORTS

# A shell's background job ignores SIGINT, and so would the programs to which the tests send Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)

# All that a process writes if it is killed just as it starts to look for leaks. It may get no further than
# opening the file.
INTERRUPTED_LEAK_CHECK = re.compile(r"(==\d+==Unable to get registers from thread \d+\.\n)*")


def is_leading(session):
    """False in the processes that pytest-xdist starts."""
    return not hasattr(session.config, "workerinput")


def pytest_sessionstart(session):
    if is_leading(session):
        for report in SANITIZER_REPORTS.glob("*"):
            report.unlink()


def pytest_collection_modifyitems(items):
    if IS_SANITIZED:
        items[:] = [item for item in items if not item.get_closest_marker("unsanitized")]


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    """By now every daemon has stopped, and so has looked for leaks."""
    if is_leading(session):
        terminal = session.config.get_terminal_writer()
        for report in sorted(SANITIZER_REPORTS.glob("*")):
            text = report.read_text(errors="replace")
            if not INTERRUPTED_LEAK_CHECK.fullmatch(text):
                terminal.line(f"\n{report}:\n{text}", red=True)
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
