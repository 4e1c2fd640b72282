"""Removing parts of posts and mail."""

import re
from collections.abc import Collection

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
_LABEL_HINT = re.compile(r":(?:(?<=[sS]:)(?<=(?i:newsgroups):)|(?<=[fFoO]:)(?<=(?i:xref|p-to):))")
_QUOTE = re.compile(r"^[ \t]*(?:[>|]|In article\b|.*\b(?:writes|wrote):[ \t\r]*$).*\n?", re.M)
_RULE = re.compile(r"^[ \t]*(?:--+|__+|==+)[ \t\r]*$", re.M)
_LONGEST_SIGNATURE = 12  # lines


def strip_post(text: str, parts: Collection[str], keep_label_headers: bool) -> str:
    """The text without the named parts, and without the headers that name its newsgroup."""
    # The hint starts with a colon, which is found many times as fast as the start of a line.
    if not keep_label_headers and ":" in text and _LABEL_HINT.search(text):
        text = _LABEL_FIELD.sub("", text) if "\n" in text.strip() else text
        text = _LABEL_INLINE.sub("", text)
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
