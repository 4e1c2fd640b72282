"""Removing parts of posts and mail."""

import re
from collections.abc import Collection, Iterator

_FIELD = r"[A-Za-z][\w-]*:.*(?:\n[ \t]+\S.*)*(?:\n|\Z)"
_HEADERS = re.compile(rf"\A\s*(?:From \S.*\n)?(?:{_FIELD})+")
_USUAL_FIELD = re.compile(r"^(?:from|subject|date|to|path|newsgroups|message-id):", re.I | re.M)
_LABEL_FIELD = re.compile(
    r"^\ufeff?[ \t>|]*(?:newsgroups|xref|followup-to):.*(?:\n[ \t]+\S.*)*\n?", re.I | re.M
)
#: The same in a post whose line breaks are gone: the name, one value, and any more group names.
_LABEL_INLINE = re.compile(
    r"\b(?:newsgroups|xref|followup-to):[ \t]*\S+(?:[,; \t]+[\w+-]+(?:(?:\.[\w+-]+)+|(?=:\d))\S*)*",
    re.I,
)
#: The end of such a name. A colon is found many times as fast as the start of a line or a word.
_LABEL_HINT = re.compile(r":(?:(?<=[sS]:)(?<=(?i:newsgroups):)|(?<=[fFoO]:)(?<=(?i:xref|p-to):))")
_QUOTE = re.compile(r"^[ \t]*(?:[>|]|In article\b|.*\b(?:writes|wrote):[ \t\r]*$).*\n?", re.M)
_RULE = re.compile(r"^[ \t]*(?:--+|__+|==+)[ \t\r]*$", re.M)
_LONGEST_SIGNATURE = 12  # lines


def strip_post(text: str, parts: Collection[str], keep_label_headers: bool) -> str:
    """The text without the named parts, and without the headers that name its newsgroup."""
    if not keep_label_headers and ":" in text and _LABEL_HINT.search(text):
        text = "".join(_between_label_headers(text))
    if not parts:
        return text
    if "headers" in parts and (block := _HEADERS.match(text)) and _USUAL_FIELD.search(block[0]):
        text = text[block.end() :]
    if "quotes" in parts:
        text = _QUOTE.sub("", text)
    if "signatures" in parts:
        tail = len(text.rstrip().rsplit("\n", _LONGEST_SIGNATURE + 1)[0])
        if rule := _RULE.search(text, tail):
            text = text[: rule.start()]
    return text


def _between_label_headers(text: str) -> Iterator[str]:
    has_lines, done = "\n" in text.strip(), 0
    while hint := _LABEL_HINT.search(text, done):
        line = max(text.rfind("\n", done, hint.start()) + 1, done)
        names = range(max(hint.start() - len("followup-to"), done), hint.start())
        found = [_LABEL_FIELD.match(text, line) if has_lines else None]
        header = next(filter(None, found + [_LABEL_INLINE.match(text, at) for at in names]), None)
        yield text[done : header.start() if header else hint.end()]
        done = header.end() if header else hint.end()
    yield text[done:]
