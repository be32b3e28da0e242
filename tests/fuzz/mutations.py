"""Small changes to an input, drawn from a `random.Random`."""

import copy
import json
import re

NUMBERS = [0, -1, 1, 2, 0.5, -0.0, 255, 2**31, 2**53 + 1, 2**63, -(2**64), 10**400, 1e-320, 1e-160, 1e160, -1.7e308]
TEXTS = ["", " ", "\0", "a", "é", "٣", "²", "1e999", "nan", "9" * 400, "0001-01-01", "9999-12-31T23:59:59-23:59", "%"]
VALUES = [*NUMBERS, *TEXTS, None, True, False, [], {}, [[]], [None], [{}], {"": []}]
SPELLINGS = [
    *(str(value).encode() for value in [*NUMBERS, *TEXTS]),
    *(bytes([byte]) for byte in b"\n\r\t\"',;|#-+.:/\\@&=()[]{}eE\x80\xff"),
    b"\xef\xbb\xbf",
    b"9" * 5_000,
]


def mutated(data, is_json, random):
    if is_json and random.random() < 0.8:
        head, line_break, rest = data.partition(b"\n")
        try:
            return json.dumps(_changed_value(json.loads(head), random)).encode() + line_break + rest
        except (ValueError, RecursionError):
            pass
    return _changed_bytes(data, random)


def _changed_bytes(data, random):
    words = [word.span() for word in re.finditer(rb"\d+|\w+", data)]
    start = random.randint(0, len(data))
    end = start + random.choice([0, 0, 1, 4])
    if words and random.random() < 0.5:
        start, end = random.choice(words)
    elsewhere = random.randint(0, len(data))
    pieces = [random.choice(SPELLINGS), random.choice(SPELLINGS), random.randbytes(1), data[elsewhere : elsewhere + 8]]
    return data[:start] + random.choice(pieces) + data[end:]


def _changed_value(value, random):
    """Goes down at random, so that a setting is as likely to change as a whole matrix beside it."""
    if not (isinstance(value, list | dict) and value) or random.random() < 0.08:
        return copy.deepcopy(random.choice([random.choice(VALUES)] * 5 + [random.choice(NUMBERS)] * 2 + [[value]]))
    keys = list(value) if isinstance(value, dict) else range(len(value))
    key, chance = random.choice(keys), random.random()
    if chance < 0.06:
        del value[key]
    elif chance < 0.12:
        value[key] = copy.deepcopy(value[random.choice(keys)])
    elif chance < 0.16 and isinstance(value, list):
        value.append(copy.deepcopy(value[key]))
    else:
        value[key] = _changed_value(value[key], random)
    return value
