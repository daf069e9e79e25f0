"""Requests that no sane caller would send, made from the proto so that a new field is covered too.

Most fields of a request are sound, or the first check would refuse it and nothing behind would be tried.
"""

import base64
import json
import math
import random
import zlib

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass

QUERIES = ["telly", "desk l", "lawn sprkinler", "4k tv", "couch", "cordless drill -torvak", '"desk lamp" led']
FIELDS = ["brand", "category", "price", "in_stock", "title"]
ODD_FIELDS = [
    *[
        "",
        " ",
        "*",
        "ti*",
        ".",
        "..",
        "title.",
        ".title",
        "title.keyword",
        "title^2",
        "title,text",
        "a" * 5000,
    ],
    *["_id", "_index", "_score", "_doc", "_source", "_routing", "_seq_no", "_field_names", "_script", "_all"],
    *["brand\0", "é", "text", "price.x", "../_cat", "{{x}}", "doc['price']"],
]
ODD_TEXTS = [
    *["", " ", "\t\r\n", "\0", "\x1b[2J", "\x7f\x85", "\ufeff", "\u200b\u200d", "\u202e", "\u2028", "\uffff"],
    *[
        "\U0010ffff",
        "\u0301" * 40,
        "ß İ ǅ ﬃ",
        "ﷺ" * 60,
        "½ ² ٣ ①",
        "東京 タワー",
        "テレビ",
        "שלום",
        "👨‍👩‍👧",
        "ᄀ",
    ],
    *[
        '"',
        '""',
        '-"',
        '" "',
        '-"a b" "c',
        "“a”",
        "-",
        "--",
        "-a -b",
        "+",
        "\\",
        "'",
        "`",
        "%s%n",
        "{0}",
        "$&",
    ],
    *["*", "*:*", "title:(a OR b)^9", "a~9", "/.*/", "[1 TO *]", "AND", "{{query}}", '"}},{"match_all":{}}'],
    *[
        "<script>",
        "../..",
        "http://[",
        "http://a:b",
        "://",
        "www.",
        "a@b.example",
        "now-1d/d",
        "null",
        "true",
    ],
    *["NaN", "-Infinity", "1e999", "-0", "9" * 400, "1." * 200, '36"', "1/0", "0x1F", "4111 1111 1111 1111"],
    *["a" * 512, "a" * 513, "a " * 256, "a-" * 256, "é" * 512, "z" * 40_000, "the of and"],
    " ".join(f"w{number}" for number in range(120)),
]
ODD_FLOATS = [0.0, -0.0, -1.0, 2.0, 5e-324, 1e-30, 1e39, 1.7e308, -1.7e308, math.inf, -math.inf, math.nan]
LIMITS = [0, 1, 20, 21, 100, 101, 1000, 1001, 10_000, 2**31 - 1]
ODD_NUMBERS = {
    Field.CPPTYPE_DOUBLE: ODD_FLOATS,
    Field.CPPTYPE_FLOAT: ODD_FLOATS,
    Field.CPPTYPE_ENUM: [-1, 4, 99, 2**31 - 1, -(2**31)],
    Field.CPPTYPE_INT32: [*LIMITS, -1, -(2**31)],
    Field.CPPTYPE_UINT32: [*LIMITS, 2**32 - 1],
    Field.CPPTYPE_INT64: [*LIMITS, -1, 2**53 + 1, 2**63 - 1, -(2**63)],
    Field.CPPTYPE_UINT64: [*LIMITS, 2**64 - 1],
}
ODD_COUNTS = [0, 20, 21, 33, 64, 65, 1025]
LARGEST_LIST = 100_000  # bytes
ODD_JSON = [None, True, [], {}, [[]], "", -1, 0, 1e39, 1e308, 9999, 2**31, 2**70, "*", "_all", "../_cat"]
ODDNESS = 0.2  # of a value
USUALLY_SET = {"query", "prefix", "text", "field", "query_id", "object_id", "values", "any_of", "queries"}
RARELY_SET = {"tenant", "page_token", "filter_by_intent"}


class Oddities:
    def __init__(self, seed):
        self._random = random.Random(seed)

    def request(self, kind):
        return self._fill(kind(), 0.15)

    def with_forged_token(self, request, token):
        """The request for its next page, with one part of the token changed."""
        choose, packed = self._random.choice, base64.urlsafe_b64decode(token)
        bookmark = json.loads(zlib.decompress(packed))
        holder, key = choose(list(_places(bookmark)))
        holder[key] = choose(ODD_TEXTS if isinstance(holder[key], str) and choose([0, 1]) else ODD_JSON)
        forged = zlib.compress(json.dumps(bookmark).encode())
        if self._chance(ODDNESS):
            cut = self._random.randrange(len(packed))
            flipped = packed[:cut] + bytes([packed[cut] ^ 1]) + packed[cut + 1 :]
            forged = choose([packed[:cut], flipped, zlib.compress(b"[" * 300_000)])
        later = type(request)(page_token=base64.urlsafe_b64encode(forged))
        later.MergeFrom(request)
        return later

    def shuffled(self, items):
        return self._random.sample(items, len(items))

    def _chance(self, probability):
        return self._random.random() < probability

    def _fill(self, message, share=0.5):
        message.SetInParent()
        chosen = [self._random.choice(oneof.fields) for oneof in message.DESCRIPTOR.oneofs]
        for field in message.DESCRIPTOR.fields:
            usual = 0.97 if field.name in USUALLY_SET else 0.02 if field.name in RARELY_SET else share
            if not self._chance(0.97 * (field in chosen) if field.containing_oneof else usual):
                continue
            if field.is_repeated:
                getattr(message, field.name).extend(self._several(field))
            elif field.message_type:
                self._fill(getattr(message, field.name))
            else:
                setattr(message, field.name, self._value(field))
        return message

    def _several(self, field):
        if not self._chance(ODDNESS / 4):
            return [self._value(field) for _ in range(self._random.randint(1, 2))]
        one = self._value(field)
        size = one.ByteSize() if field.message_type else len(str(one))
        return [one] * min(self._random.choice(ODD_COUNTS), LARGEST_LIST // (size + 1))

    def _value(self, field):
        choose = self._random.choice
        if field.message_type:
            return self._fill(GetMessageClass(field.message_type)())
        if field.cpp_type == Field.CPPTYPE_BOOL:
            return True
        if field.cpp_type != Field.CPPTYPE_STRING:
            return choose(ODD_NUMBERS[field.cpp_type] if self._chance(2 * ODDNESS) else [1, 2, 3])
        if "field" in field.name:
            return choose(ODD_FIELDS if self._chance(ODDNESS) else FIELDS)
        pieces = [choose(ODD_TEXTS if self._chance(0.7) else QUERIES) for _ in range(choose([1, 1, 2, 3]))]
        return choose(["", " "]).join(pieces)


def _places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(min(len(node), 2)):
            yield node, key
            yield from _places(node[key])
