"""From bytes to text, in the encodings that people save files in."""

import codecs
import io
import math

from charset_normalizer import from_bytes

from textsvm.errors import DataError

#: In order of preference: nearly any bytes are valid Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_REMEDY = "Save it as UTF-8, or name its encoding with --encoding (data.encoding)."


def encoding_of(data: bytes, name: str) -> str:
    # Validity decides, not the look of the text, so one short sample with no threshold is enough.
    matches = from_bytes(data, 1, 8, math.inf, _ENCODINGS, preemptive_behaviour=False)
    if not matches:
        raise DataError(f"{name}: this is not text in UTF-8, UTF-16 or Windows-1252. {_REMEDY}")
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


class Decoder:
    """Decodes one file's blocks in order, with line feeds for its line ends."""

    def __init__(self, name: str, encoding: str) -> None:
        self.name, self.encoding = name, encoding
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
        if self._started:
            return text
        self._started = True
        if text.count("\0", 0, 1000) > 3:
            raise DataError(f"{self.name}: this does not look like text. {_REMEDY}")
        return text.removeprefix("\ufeff")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """The text of a whole file."""
    return Decoder(name, encoding or encoding_of(data, name)).text(data)
