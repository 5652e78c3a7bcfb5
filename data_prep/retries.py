"""Repeating a download after a transient failure."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

import requests
import urllib3

BACKOFF_SECONDS = (1, 2, 4, 8, 16)  # before each retry, unless the server names the delay
MAX_RETRY_AFTER_SECONDS = 300


def retry_download[T](download: Callable[[], T], url: str) -> T:
    """Return `download()`, which fetches `url`. Retry after HTTP 429, 5xx or a truncated body.

    A failure to connect is not retried, so that a node without a network fails at once.
    """
    for backoff in BACKOFF_SECONDS:
        try:
            return download()
        except (requests.HTTPError, requests.exceptions.ChunkedEncodingError) as error:
            delay = _choose_delay(error.response, backoff)
            if delay is None:
                raise
            print(f"{url}: {describe_error(error)}. Retrying in {delay:.0f} s.", file=sys.stderr)
            time.sleep(delay)
    return download()


def describe_error(error: OSError) -> str:
    """Return the cause of the failed download `error`, with any delay that the server asks for."""
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "truncated response"
    response = getattr(error, "response", None)
    if response is None:
        return error.strerror or type(error).__name__
    delay = _read_retry_after(response)
    return f"HTTP status {response.status_code}" + (f", Retry-After {delay:.0f} s" if delay else "")


def _choose_delay(response: requests.Response | None, backoff: float) -> float | None:
    """Return the seconds to wait before a retry, or None if there should be none."""
    if response is None:
        return backoff
    status = response.status_code
    if status != HTTPStatus.TOO_MANY_REQUESTS and status < HTTPStatus.INTERNAL_SERVER_ERROR:
        return None
    delay = _read_retry_after(response)
    if delay is None:
        return backoff
    return delay if delay <= MAX_RETRY_AFTER_SECONDS else None


def _read_retry_after(response: requests.Response) -> float | None:
    with suppress(KeyError, urllib3.exceptions.InvalidHeader):
        return urllib3.Retry().parse_retry_after(response.headers["Retry-After"])
    return None
