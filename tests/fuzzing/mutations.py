"""Damage to a file: to its bytes, or to its data under the guidance of the format's schema."""

import copy
import json
import math
from random import Random

from bridgecontract.release.schemas import schema_text

FLOATS = [0.0, -0.0, 5e-324, 1e-308, 1e-200, 1e-100, 1e-17, 1e-9, 0.05, 0.5, 1 - 1e-9, 1 - 2**-53]
FLOATS += [1.0, 1 + 2**-52, 2.0, 710.0, 1e9, 1e17, 1e100, 1.7e308, -1.0, -1e100, -1.7e308]
INTEGERS = [0, 1, 2, 3, 10, 1000, 10**6, 2**31, 10**12, 10**15, 2**53 - 1, 2**53]
TEXTS = ["a", "0", " x ", "x" * 2000, "é" * 2000, "a\nb\r\x00\x1b[2J", "\u202e\u2028\uffff🙂"]
TEXTS += ["<b>&]]>", "{0} {{x}} %s", "`|*_[", "\\", "(?", "*", "bayes", "best-in-class", "target"]
TIMES = ["0001-01-01", "0001-01-01T00:00+14:00", "0999-02-28", "1970-01-01", "2028-02-29"]
TIMES += ["2030-01-01", "2030-W01-1", "9999-12-31T23:59:59.999999", "9999-12-31T23:59-12:00"]
STRAYS = [None, True, "", [], {}, [[]], [None], {"": 0}, "\ud800", math.nan, math.inf, 10**400, -1]
FRAGMENTS = [b"\x00", b"\xff", b"\xef\xbb\xbf", b'"', b"\\", b"\n", b"[", b"{", b",", b"-", b"e999"]


def damaged(content: bytes, random: Random) -> bytes:
    """With a stretch of bytes cut, repeated, replaced or dropped from the end."""
    start = random.randrange(len(content))
    end = start + random.choice([0, 1, 1, 2, 10, 100])
    before, stretch, after = content[:start], content[start:end], content[end:]
    middle = random.choice([b"", stretch * 2, random.randbytes(1), random.choice(FRAGMENTS)])
    return before if random.random() < 0.1 else before + middle + after


class Mutator:
    """Edits that mostly keep a file well-formed, so that they reach the code behind the reader."""

    def __init__(self, form: str, seeds: list) -> None:
        schema = json.loads(schema_text(form))
        self._definitions = schema["$defs"]
        self._records = [each["properties"] for each in (schema, *self._definitions.values())]
        self._known: dict[str, list] = {}
        for parent, key in _places(seeds):
            if isinstance(key, str):
                self._known.setdefault(key, []).append(parent[key])

    def mutated(self, data, random: Random):
        data = copy.deepcopy(data)
        edits = [self._number] * 6 + [self._field] * 3 + [self._splice, self._text, self._shape]
        for edit in random.choices(edits, k=random.choice([1, 1, 2, 3, 5])):
            if places := list(_places(data)):
                edit(places, random)
        return data

    def _number(self, places, random):
        numbers = [(parent, key) for parent, key in places if type(parent[key]) in (int, float)]
        # By name first, or the entries of one long list would crowd out every other number.
        named = [(parent, key) for parent, key in numbers if isinstance(key, str)]
        parent, key = random.choice(random.choice([named, numbers]) or places)
        old = parent[key]
        if type(old) is float and random.random() < 0.3:
            parent[key] = old * 10 ** random.uniform(-12, 6)
        else:
            parent[key] = random.choice(INTEGERS if type(old) is int else FLOATS)

    def _field(self, places, random):
        """Set any field that the schema allows beside those that are present."""
        fields = random.choice([parent for parent, _ in places if isinstance(parent, dict)])
        if fitting := [record for record in self._records if fields.keys() <= record.keys()]:
            name, schema = random.choice(list(random.choice(fitting).items()))
            fields[name] = self._generated(schema, name, random)

    def _splice(self, places, random):
        parent, key = random.choice(places)
        if key in self._known:
            parent[key] = copy.deepcopy(random.choice(self._known[key]))

    def _text(self, places, random):
        """Rename throughout, so that names which must agree still do."""
        texts = [parent[key] for parent, key in places if isinstance(parent[key], str)]
        old, new = random.choice(texts or [""]), random.choice(TEXTS)
        for parent, key in places:
            if parent[key] == old:
                parent[key] = random.choice(TIMES) if old[:4].isdigit() else new

    def _shape(self, places, random):
        parent, key = random.choice(places)
        if random.random() < 0.3:
            parent[key] = copy.deepcopy(random.choice(STRAYS))
        elif isinstance(parent, list) and random.random() < 0.5:
            parent.append(copy.deepcopy(parent[key]))
        else:
            del parent[key]

    def _generated(self, schema, name, random):
        if "$ref" in schema:
            return self._generated(self._definitions[schema["$ref"].split("/")[-1]], name, random)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            records = [option for option in options if "$ref" in option or "oneOf" in option]
            return self._generated(random.choice(records * 5 + options), name, random)
        if "const" in schema or "enum" in schema:
            return random.choice(schema.get("enum") or [schema["const"]])
        if name in self._known and random.random() < 0.3:
            return copy.deepcopy(random.choice(self._known[name]))
        if "properties" in schema:
            required = {"rule", "kind", *schema.get("required", ())}
            return {
                key: self._generated(field, key, random)
                for key, field in schema["properties"].items()
                if key in required or random.random() < 0.2
            }
        if schema.get("type") == "array":
            items = schema.get("prefixItems") or [schema.get("items", {})] * random.randrange(4)
            return [self._generated(item, None, random) for item in items]
        return _scalar(schema, random)


def _scalar(schema, random):
    if schema.get("type") in ("number", "integer"):
        low = schema.get("minimum", math.nextafter(schema.get("exclusiveMinimum", -math.inf), 1))
        high = schema.get("maximum", math.nextafter(schema.get("exclusiveMaximum", math.inf), 0))
        numbers = FLOATS if schema["type"] == "number" else INTEGERS
        return random.choice([number for number in numbers if low <= number <= high] or [low])
    if schema.get("type") == "string":
        return random.choice(TIMES if schema.get("format") == "date-time" else TEXTS)
    return random.choice([True, False]) if schema.get("type") == "boolean" else None


def _places(data):
    """Every value inside, as its container and its key."""
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from _places(data[key])
