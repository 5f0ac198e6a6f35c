"""Changes valid input a little: text by its characters, and objects by their fields."""

import copy
import math

from msgspec import inspect

from podtug.read.coerce import schema
from podtug.read.objects import STRUCTS

PIECES = (
    *"\n\r\t\0 \"'\\[]{}:,-#&*!|>%@`=/.$²٣İ\xa0\ufeff\ufffd\u2028│",
    *(
        "\n---\n",
        "```",
        "\x1b[31m",
        "<<: ",
        "&a ",
        "*a",
        "...",
        "9" * 30,
        "9" * 5000,
        "1e999999999",
        "\\ud800",
        "!%ff ",
    ),
)
NUMBERS = (0, 1, 2, 3, -1, 80, 137, 2**31, 2**63, -(2**63), 10**400)
QUANTITIES = (
    "0",
    "1",
    "100m",
    "-1",
    "1Gi",
    "9Ei",
    "1e99",
    "1e-99",
    "1e999999999",
    "512MB",
    "",
    0.5,
    math.inf,
    math.nan,
)
WORDS = (
    *("", " ", "a", "api", "shop", "main", "default", "app", "*", "25%", "-5%", "%", "²", "²%", "\0", "\ud800", "a/b", "{}"),
    *("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "NoSchedule", "NoExecute", "DoNotSchedule", "Always", "Never"),
    *("True", "False", "Ready", "Pending", "Running", "Failed", "Bound", "Warning", "Pod", "Container", "Deployment"),
    *("CrashLoopBackOff", "ImagePullBackOff", "OOMKilled", "kube-scheduler", "--config=", "--scheduler-name", "restricted"),
    *("cpu", "memory", "pods", "requests.cpu", "kubernetes.io/hostname", "pod-security.kubernetes.io/enforce"),
    *("2025-01-01T10:00:00Z", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "r.example.com:5000/a@sha256:0"),
    *("kubernetes.io/dockerconfigjson", ".dockerconfigjson", "0/3 nodes are available: 3 Insufficient cpu.", "9" * 5000),
)  # fmt: skip
JUNK = (None, True, [], {}, [None], [[]], [{}], {"": None}, {"name": {}}, *NUMBERS, *QUANTITIES)


def mutate_text(text, random):
    for _ in range(random.randint(1, 4)):
        start = random.randint(0, len(text))
        end = start + random.choice((0, 0, 1, 8, 200))
        elsewhere = random.randint(0, len(text))
        text = text[:start] + random.choice((random.choice(PIECES), "", text[elsewhere : elsewhere + 40])) + text[end:]
    return text


def mutate_objects(objects, random):
    """Adds objects of any kind, fills fields with what their types allow, and spoils or drops others."""
    objects = copy.deepcopy(objects)
    for kind in random.sample(sorted(STRUCTS), random.randint(0, 4)):
        metadata = {"name": random.choice(("a", "api", "default")), "namespace": random.choice(("shop", "default"))}
        made = _make(schema(STRUCTS[kind]), random)
        objects.append(made | {"apiVersion": "v1", "kind": kind, "metadata": metadata})
    for each in random.choices(objects, k=random.randint(0, 6)):
        if each["kind"] in STRUCTS:
            _fill(each, schema(STRUCTS[each["kind"]]), random)
    for _ in range(random.randint(0, 2)):
        parent, key = random.choice(list(_places(objects)))
        if random.random() < 0.25:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(random.choice(random.choice((JUNK, WORDS))))
    return objects


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def _fields(shape):
    return [each for each in shape.fields if each.encode_name not in ("kind", "apiVersion", "podtugOrigin")]


def _fill(value, shape, random):
    match shape, value:
        case inspect.UnionType(), _:
            _fill(value, shape.types[0], random)
        case inspect.ListType(), [_, *_]:
            _fill(random.choice(value), shape.item_type, random)
        case inspect.StructType(), dict():
            for field in _fields(shape):
                if field.encode_name in value:
                    _fill(value[field.encode_name], field.type, random)
                elif random.random() < 0.1:
                    value[field.encode_name] = _make(field.type, random)


def _make(shape, random):
    match shape:
        case inspect.UnionType(types=types):
            is_quantity = any(isinstance(each, inspect.FloatType) for each in types)
            return random.choice(QUANTITIES[:8]) if is_quantity else _make(random.choice(types), random)
        case inspect.StructType():
            share = min(0.8, 4 / (len(shape.fields) or 1))
            return {each.encode_name: _make(each.type, random) for each in _fields(shape) if random.random() < share}
        case inspect.ListType():
            return [_make(shape.item_type, random) for _ in range(random.randint(0, 2))]
        case inspect.DictType():
            return {_word(random): _make(shape.value_type, random) for _ in range(random.randint(0, 3))}
        case inspect.StrType():
            return _word(random)
        case inspect.IntType():
            return random.choice(NUMBERS[:-1])
        case inspect.BoolType():
            return random.random() < 0.5
        case inspect.AnyType():
            return copy.deepcopy(random.choice(JUNK))
    return None


def _word(random):
    return random.choice(WORDS[:8] if random.random() < 0.3 else WORDS)
