"""Removing parts of Usenet posts and mail.

Three headers name a post's newsgroup, which is usually its label, so they are removed by default.
Other texts use the same names (`Xref: refund the parcel`), so a line goes only if its value is
what the header holds in a post (RFC 5536).
"""

import re
from collections.abc import Collection, Iterator, Sequence

from textsvm.config.text_settings import TextSettings

_NAMES = "newsgroups|xref|followup-to"
#: One of the three on its own line, perhaps quoted, with the indented lines that continue it.
_ON_A_LINE = re.compile(rf"^\ufeff?[ \t>|]*(?:{_NAMES}):.*(?:\n[ \t]+\S.*)*\n?", re.I | re.M)
#: The same in a post whose line breaks are gone: the name, one value, and any more group names.
_IN_RUNNING_TEXT = re.compile(
    rf"\b(?:{_NAMES}):[ \t]*\S+(?:[,; \t]+[\w+-]+(?:(?:\.[\w+-]+)+|(?=:\d))\S*)*", re.I
)
#: The colon after such a name. It is found many times as fast as the start of a line or a word.
_COLON = re.compile(r":(?:(?<=[sS]:)(?<=(?i:newsgroups):)|(?<=[fFoO]:)(?<=(?i:xref|p-to):))")

_GROUP = r"(?:[\w+-]+,\s*)*[a-z][\w+-]*(?:\.[\w+-]+)++(?!@)"
#: `Newsgroups: rec.boats` and `Xref: host rec.boats:12` belong to a post wherever they stand.
_SURELY_A_HEADER = re.compile(
    rf"\W*(?:newsgroups:\s*{_GROUP}|xref:\s*(?:\S+\s+)?(?:[\w+-]+:\d+\s+)*{_GROUP}:\d)", re.I
)
#: These could be anything (`Followup-To: ann.lee`), and go only from a text with other headers.
_HEADER_IN_A_POST = re.compile(
    rf"\W*(?:newsgroups:|xref:\s*\S+\s+[\w+-]+:\d|followup-to:\s*(?:{_GROUP}|poster\b))", re.I
)
_OTHER_HEADER = re.compile(rf"\b(?:(?:from|subject|path|message-id):|newsgroups:\s*{_GROUP})", re.I)

_FIELD = r"[A-Za-z][\w-]*:.*(?:\n[ \t]+\S.*)*(?:\n|\Z)"
_HEADERS = re.compile(rf"\A\s*(?:From \S.*\n)?(?:{_FIELD})+")
_USUAL_FIELD = re.compile(r"^(?:from|subject|date|to|path|newsgroups|message-id):", re.I | re.M)
_QUOTE = re.compile(r"^[ \t]*(?:[>|]|In article\b|.*\b(?:writes|wrote):[ \t\r]*$).*\n?", re.M)
_RULE = re.compile(r"^[ \t]*(?:--+|__+|==+)[ \t\r]*$", re.M)
_LONGEST_SIGNATURE = 12  # lines


def strip_posts(texts: Sequence[str], settings: TextSettings) -> Sequence[str]:
    """The texts without the headers that name a newsgroup, and the parts in `settings.strip`."""
    if not settings.keep_label_headers:
        texts = [
            "".join(_without_group_headers(text, any_value=settings.legacy_tokens))
            if ":" in text and _COLON.search(text)
            else text
            for text in texts
        ]
    return [_without_parts(text, settings.strip) for text in texts] if settings.strip else texts


def _without_parts(text: str, parts: Collection[str]) -> str:
    if "headers" in parts and (block := _HEADERS.match(text)) and _USUAL_FIELD.search(block[0]):
        text = text[block.end() :]
    if "quotes" in parts:
        text = _QUOTE.sub("", text)
    if "signatures" in parts:
        tail = len(text.rstrip().rsplit("\n", _LONGEST_SIGNATURE + 1)[0])
        if rule := _RULE.search(text, tail):
            text = text[: rule.start()]
    return text


def _without_group_headers(text: str, any_value: bool) -> Iterator[str]:
    """The stretches of the text between those headers."""
    is_post, kept_from = _OTHER_HEADER.search(text) is not None, 0
    for field in _named_fields(text):
        line = field[0]
        if any_value or _SURELY_A_HEADER.match(line) or (is_post and _HEADER_IN_A_POST.match(line)):
            yield text[kept_from : field.start()]
            kept_from = field.end()
    yield text[kept_from:]


def _named_fields(text: str) -> Iterator[re.Match[str]]:
    """Each `Name: value` with one of the three names, whatever its value."""
    has_lines, done = "\n" in text.strip(), 0
    while colon := _COLON.search(text, done):
        line_start = max(text.rfind("\n", done, colon.start()) + 1, done)
        field = _ON_A_LINE.match(text, line_start) if has_lines else None
        for start in range(max(colon.start() - len("followup-to"), done), colon.start()):
            field = field or _IN_RUNNING_TEXT.match(text, start)
        if field:
            yield field
        done = (field or colon).end()
