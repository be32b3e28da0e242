"""How one date or time of day is written. Results are seconds: since 1970 in UTC, or since midnight."""

import re
from datetime import UTC, datetime, timedelta, timezone
from typing import Literal

Order = Literal["dmy", "mdy", "ymd"]
ORDERS: tuple[Order, ...] = ("dmy", "mdy", "ymd")
DAY = 86_400.0
# The years 1 to 9999, which an offset or rounding could otherwise leave.
EARLIEST, LATEST = -62_135_596_800.0, 253_402_300_799.0

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)|\d{8}T\d{4}")
_COMPACT = re.compile(r"(19|20)\d{6}")
# Spellings that become ordinary ones: 31jan2024, 2024年1月31日, and C's "Wed Jan 31 18:30:00 2024".
_REWRITES = (
    (re.compile(r"^(\d\d?)([a-z]{3})(\d{4}):?"), r"\1 \2 \3 "),
    (re.compile(r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]"), r"\1/\2/\3 "),
    (re.compile(r"^[a-z]{3} ([a-z]{3}) +(\d\d?) ([\d:]{8})( utc| [+-]\d{4})? (\d{4})$"), r"\1 \2 \5 \3\4"),
)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<gap>[-/ ]|\. ?)(?P<b>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"(?:(?:[-/ ]|[.,] ?)(?P<c>\d{1,4}))?"
    r"(?:(?:t|,? +)(?P<clock>\d.*?) ?(?:z|utc|gmt|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_CLOCK = re.compile(
    r"(\d{1,3}|\d{4,7}(?=:\d\d:))(?::([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?|\.([0-5]\d)\.([0-5]\d))?\s?([ap]m)?"
)
# Lengths of time as pandas and Python print them, and in ISO 8601.
_DAYS_AND_CLOCK = re.compile(r"(-?\d+) days?(?:,? \+?(\d.*))?")
_PERIOD = re.compile(r"p(?:(-?\d+)d)?t(?=\d)(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d+)?)s)?")
_OFFSET = re.compile(r"(?i)(?:\d:\d\d|T\d{4})[\d:.,]* ?(?:[ap]m ?)?(?:z|utc|gmt|([+-])(\d\d):?(\d\d)?)")
_LONGEST = 60


def parse_iso(text: str) -> float | None:
    try:
        return _seconds(datetime.fromisoformat(text)) if _ISO.match(text) else None
    except ValueError:
        return None


def parse_compact(text: str) -> float | None:
    """20240131, which is a date only where one is expected."""
    return parse_formatted(text, "%Y%m%d") if _COMPACT.fullmatch(text) else None


def parse_formatted(text: str, pattern: str) -> float | None:
    try:
        return _seconds(datetime.strptime(text, pattern))
    except ValueError:
        return None


def parse_date(text: str, order: Order) -> float | None:
    """`order` matters only where the text leaves it open: not with a month's name or a leading full year."""
    if (seconds := parse_iso(text)) is not None:
        return seconds
    match = _match_date(text.lower()) if len(text) < _LONGEST else None
    fields = match and _year_month_day(match["a"], match["b"], match["c"], match["gap"], order)
    if not match or not fields:
        return None
    year, month, day = fields
    clock = parse_clock(match["clock"]) if match["clock"] else 0.0
    if clock is None or clock > DAY or len(year) not in (2, 4):
        return None
    try:
        century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
        midnight = _seconds(datetime(century + int(year), _MONTHS.get(month) or int(month), int(day)))
    except ValueError:
        return None
    offset = int(match["hours"] or 0) * 3600 + int(match["minutes"] or 0) * 60
    return _in_range(midnight + clock + (offset if match["sign"] == "-" else -offset))


def _match_date(text: str) -> re.Match[str] | None:
    for pattern, ordinary in _REWRITES:
        if pattern.match(text):
            return _DATE.fullmatch(pattern.sub(ordinary, text).rstrip())
    return _DATE.fullmatch(text)


def _year_month_day(a: str, b: str, c: str | None, gap: str, order: Order) -> tuple[str, str, str] | None:
    named_month = a in _MONTHS or b in _MONTHS
    if gap == " " and not named_month:
        return None
    if c is None:
        year, month = (a, b) if a.isdigit() and len(a) == 4 else (b, a)
        return (year, month, "1") if len(year) == 4 and year[:2] in ("18", "19", "20", "21") and gap != "." else None
    if a.isdigit() and len(a) == 4:
        return a, b, c
    if named_month:
        return (c, a, b) if a in _MONTHS else (c, b, a)
    if order == "ymd":
        return (a, b, c) if len(c) <= 2 else None
    return (c, b, a) if order == "dmy" else (c, a, b)


def parse_clock(text: str) -> float | None:
    match = _CLOCK.fullmatch(text.lower()) if len(text) < _LONGEST else None
    if not match or match.lastindex == 1:
        return None
    hours, half = int(match[1]), match[6]
    if (half and not 1 <= hours <= 12) or (match[4] and hours > 24):
        return None
    if half:
        hours = hours % 12 + (12 if half == "pm" else 0)
    return hours * 3600 + int(match[2] or match[4] or 0) * 60 + float((match[3] or match[5] or "0").replace(",", "."))


def parse_time(text: str) -> float | None:
    """A time of day, or a length of time such as 36:00:00, -0:15, "2 days 06:00:00" or PT1H30M."""
    if (seconds := parse_clock(text.removeprefix("-"))) is not None:
        return -seconds if text.startswith("-") else seconds
    if len(text) >= _LONGEST:
        return None
    if (match := _DAYS_AND_CLOCK.fullmatch(text)) and (clock := parse_clock(match[2] or "0:00")) is not None:
        return int(match[1]) * DAY + clock
    if match := _PERIOD.fullmatch(text.lower()):
        return sum(float(count or 0) * unit for count, unit in zip(match.groups(), (DAY, 3600, 60, 1), strict=True))
    return None


def offset_of(text: str) -> int | None:
    """The seconds by which a date's time is ahead of UTC, if it says so."""
    match = _OFFSET.search(text) if len(text) < _LONGEST else None
    return match and (int(match[2] or 0) * 3600 + int(match[3] or 0) * 60) * (-1 if match[1] == "-" else 1)


def looks_like_date(text: str) -> bool:
    return any(parse_date(text, order) is not None for order in ORDERS)


def order_of(pattern: str) -> Order:
    fields = "".join(re.findall("%([dmy])", pattern.replace("%Y", "%y")))
    return "mdy" if fields.startswith("md") else "ymd" if fields.startswith("y") else "dmy"


def format_date(seconds: float, offset: int | None = None) -> str:
    if offset is not None:
        zone = timezone(timedelta(seconds=offset))
        return datetime.fromtimestamp(_in_range(seconds + offset), UTC).replace(tzinfo=zone).isoformat()
    moment = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
    return (moment if seconds % DAY else moment.date()).isoformat()


def format_clock(seconds: float) -> str:
    minutes, micros = divmod(round(abs(seconds) * 1e6), 60_000_000)
    rest = f"{micros / 1e6:09.6f}".rstrip("0").rstrip(".")
    return f"{'-' * (seconds < 0)}{minutes // 60:02}:{minutes % 60:02}:{rest}"


def _seconds(moment: datetime) -> float:
    return _in_range((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())


def _in_range(seconds: float) -> float:
    return EARLIEST if seconds < EARLIEST else LATEST if seconds > LATEST else seconds
