"""Which server to talk to, and with which token."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from raykiln.errors import AccessError


@dataclass(frozen=True)
class Address:
    url: str
    token: str = field(default="", repr=False)
    token_is_local: bool = False
    is_named: bool = False

    @property
    def is_this_machine(self) -> bool:
        return self.token_is_local or bool(re.match(r"https?://(localhost|127\.[\d.]+|\[::1\])([:/]|$)", self.url))


def _one_spelling(url: str) -> str:
    url = (url if "://" in url else f"http://{url}").rstrip("/")
    url = re.sub(r"^http://(localhost|0\.0\.0\.0)(?=[:/]|$)", "http://127.0.0.1", url)
    return url.replace("http://[::]", "http://[::1]", 1)


def _running_daemon(folder: Path) -> Address | None:
    """A daemon holds a lock on the file that has its URL."""
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        with (folder / "url").open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                token_path = folder / "admin.token"
                token = token_path.read_text().strip() if token_path.exists() else ""
                return Address(_one_spelling(file.readline().strip()), token, token_is_local=bool(token))
    except OSError:
        pass
    return None


def _local_daemons() -> Iterator[Address]:
    state = os.environ.get("XDG_STATE_HOME", "")
    state = state if state.startswith("/") else os.environ.get("HOME", "/nonexistent") + "/.local/state"
    for folder in os.environ.get("RAYKILN_DATA"), f"{state}/raykiln", "/var/lib/raykiln":
        if folder and (daemon := _running_daemon(Path(folder))):
            yield daemon


def _local_daemon(url: str | None) -> Address | None:
    return next((replace(each, is_named=bool(url)) for each in _local_daemons() if url in (None, each.url)), None)


def find_address(url: str | None, token: str | None) -> Address:
    """A local daemon's token is taken only for the address at which that daemon listens."""
    url = url or os.environ.get("RAYKILN_URL")
    url = _one_spelling(url) if url else None
    found = _local_daemon(url) or Address(url or "http://127.0.0.1:7310", is_named=bool(url))
    token = (token or os.environ.get("RAYKILN_TOKEN", "")).strip()
    if not re.fullmatch("[!-~]*", token):
        raise AccessError("the token holds something other than one token")
    return replace(found, token=token, token_is_local=False) if token else found


def renew_address(address: Address) -> Address | None:
    """None while a local daemon is away, since another program may have its port."""
    return _local_daemon(address.url if address.is_named else None) if address.token_is_local else address
