"""Large answers from a server on this machine, which sends them faster than httpx can read them.

httpx takes 64 KiB at a time and copies it four times. The standard library reads straight into a buffer.
"""

import http.client
import io
from contextlib import closing

import httpx

_STEP_BYTES = 1 << 20


def _read_body(reply: http.client.HTTPResponse, into: io.BytesIO) -> None:
    size = 0
    while not reply.isclosed():
        if into.seek(0, io.SEEK_END) == size:
            into.write(bytes(_STEP_BYTES))
        with into.getbuffer() as view:
            size += reply.readinto(view[size:])
    if reply.length:
        raise http.client.HTTPException("the answer was cut short")
    into.seek(size)


def fetch_into(request: httpx.Request, into: io.BytesIO) -> httpx.Response:
    """Over plain HTTP, with no proxy. The body of a success goes to the buffer's start, which is left at its end."""
    try:
        with closing(http.client.HTTPConnection(request.url.host, request.url.port or 80)) as connection:
            connection.request(request.method, request.url.raw_path.decode(), headers=request.headers)
            with connection.getresponse() as reply:
                if httpx.codes.is_success(reply.status):
                    _read_body(reply, into)
                return httpx.Response(reply.status, content=reply.read(), request=request)
    except (OSError, http.client.HTTPException) as error:
        raise httpx.TransportError(str(error) or type(error).__name__) from error
