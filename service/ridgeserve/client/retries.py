"""Whether a request that failed may be sent again, and when."""

import random
import time
from email.utils import parsedate_to_datetime

import httpx

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0
# Told to wait longer than this, the client gives the error to its caller instead.
LONGEST_RETRY_AFTER = 120.0

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_PASSING = (408, 502, 503, 504)


def pause_before_retry(failure: httpx.Response | httpx.HTTPError, failures: int, repeatable: bool) -> float | None:
    """None means giving up. What is not `repeatable` is sent again only if it cannot have been acted on."""
    backoff = min(FIRST_PAUSE * 2 ** min(failures - 1, 10), LONGEST_PAUSE) * random.uniform(0.75, 1)
    if not isinstance(failure, httpx.Response):
        hopeless = isinstance(failure, httpx.UnsupportedProtocol | httpx.LocalProtocolError)
        return backoff if isinstance(failure, _NEVER_SENT) or (repeatable and not hopeless) else None
    if failure.status_code != 429 and not (repeatable and failure.status_code in _PASSING):
        return None
    asked = retry_after(failure) or 0.0
    return max(asked, backoff) if asked <= LONGEST_RETRY_AFTER else None


def retry_after(response: httpx.Response) -> float | None:
    """The header holds seconds or a date."""
    text = response.headers.get("Retry-After", "")
    try:
        return max(0.0, float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
