"""From bytes to text, in the encodings that people save files in."""

import codecs
import io
import math
from itertools import islice

from textsvm.errors import DataError
from textsvm.files.code_pages import is_another_script, other_latin_page

#: In order of preference: nearly any bytes are valid Windows-1252.
_ENCODINGS = ["utf-8", "utf-16", "cp1252"]
_REMEDY = "Save it as UTF-8, or name its encoding with --encoding (data.encoding)."


class GarbledError(DataError):
    """Bytes that are valid Windows-1252, but do not read like it."""


def encoding_of(data: bytes, name: str, likely: str | None = None) -> str:
    """The first encoding that fits. A `likely` one comes after Unicode's, and before Windows'."""
    if data.isascii() and b"\0" not in data:
        return "utf-8"
    from charset_normalizer import from_bytes

    known = [*_ENCODINGS[:2], codecs.lookup(likely or "cp1252").name, "cp1252"]
    # Validity decides, not the look of the text, so one short sample with no threshold is enough.
    matches = from_bytes(data, 1, 8, math.inf, known, preemptive_behaviour=False)
    fitting = {
        codecs.lookup(each).name for match in matches for each in match.could_be_from_charset
    }
    if fitting.isdisjoint(known):
        raise DataError(f"{name}: this is not text in UTF-8, UTF-16 or Windows-1252. {_REMEDY}")
    return min(filter(known.__contains__, fitting), key=known.index)


class Decoder:
    """Decodes one file's blocks in order, with line feeds for its line ends."""

    def __init__(self, name: str, encoding: str, *, guessed: bool = False) -> None:
        self.name, self.encoding = name, encoding
        self._doubted = guessed and encoding == "cp1252"
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
        self._started = False

    def text(self, data: bytes, line: int = 1, *, last: bool = True) -> str:
        """The text of the next block, which starts on this line."""
        try:
            text = self._decoder.decode(data, final=last)
        except UnicodeError as error:
            line += data[: getattr(error, "start", 0)].count(b"\n")
            message = f"{self.name}, line {line}: this is not {self.encoding}. {_REMEDY}"
            raise DataError(message) from error
        if self._doubted and not data.isascii():
            self._refuse_garbled(data, line)
        if self._started:
            return text
        self._started = True
        if text.count("\0", 0, 1000) > 3:
            raise DataError(f"{self.name}: this does not look like text. {_REMEDY}")
        return text.removeprefix("\ufeff")

    def _refuse_garbled(self, data: bytes, line: int) -> None:
        # In a mostly English file, only the lines with other letters are evidence.
        lines = {n: each for n, each in enumerate(data.splitlines(), line) if not each.isascii()}
        sample = b"\n".join(islice(lines.values(), 200))
        if found := other_latin_page(sample):
            hint = f"{found[1]} for {found[0]}"
        elif is_another_script(sample):
            hint = "cp1251 for Cyrillic, gbk for Chinese"
        else:
            return
        raise GarbledError(
            f"{self.name}, line {min(lines)}: this is not UTF-8, and it seems garbled in "
            "Windows-1252. Save it as UTF-8, or name its encoding with --encoding "
            f"(data.encoding): {hint}, cp1252 if that is right."
        )


def decode(data: bytes, name: str, encoding: str | None = None, likely: str | None = None) -> str:
    """The text of a whole file."""
    decoder = Decoder(name, encoding or encoding_of(data, name, likely), guessed=not encoding)
    return decoder.text(data)
