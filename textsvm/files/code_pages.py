"""Nearly any bytes are valid Windows-1252. These two checks tell when they mean something else."""

import re
from collections import Counter

#: The code pages in which text may make sense that is a mess in Windows-1252.
_OTHER_SCRIPTS = [
    *("cp1250", "cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874"),
    *("gb18030", "big5", "cp932", "euc_kr"),
]
#: The letters beyond ASCII of the languages that Windows-1252 is for.
_WESTERN = [
    *("àâæçéèêëîïôœùûüÿ", "áéíñóúüºª", "àáâãçéêíóôõúºª", "àèéìòóù", "àçéèíïòóúü"),
    *("äöüßé", "åäæöøéšž", "äöõüšž", "áæðéíóöøúýþ"),
]
_CENTRAL = "cp1250", "iso8859-2"
#: Other languages in Latin letters, with their code pages.
_NOT_WESTERN = {
    "Czech": ("áčďéěíňóřšťúůýž", _CENTRAL),
    "Slovak": ("áäčďéíĺľňóôŕšťúýž", _CENTRAL),
    "Polish": ("ąćęłńóśźż", _CENTRAL),
    "Hungarian": ("áéíóöőúüű", _CENTRAL),
    "Croatian": ("čćđšž", _CENTRAL),
    "Romanian": ("ăâîşţ", _CENTRAL),
    "Turkish": ("âçğıİîöşûü", ("cp1254",)),
    "Lithuanian": ("ąčęėįšųūž", ("cp1257",)),
    "Latvian": ("āčēģīķļņšūž", ("cp1257",)),
}
#: A text is in an alphabet if this share of its letters is. Names bring in a few others.
_NEARLY_ALL = 0.95
#: Foreign names in an English text may happen to fit an alphabet with fewer different letters.
_FEWEST_LETTERS = 4


def is_another_script(sample: bytes) -> bool:
    """Whether charset-normalizer finds this a mess in Windows-1252, and not in another page."""
    from charset_normalizer import from_bytes

    # It also takes a few words with many accents, such as "Hyvää yötä", for a mess.
    if len(sample) < 200 and not re.search(rb"[\x80-\xff]{3}", sample):
        return False
    return not from_bytes(sample, cp_isolation=["cp1252"]) and bool(
        from_bytes(sample, cp_isolation=_OTHER_SCRIPTS)
    )


def other_latin_page(sample: bytes) -> tuple[str, str] | None:
    """A language and its code page, if the letters are its alphabet's and no Western one's.

    Czech "přišel" reads as "pøišel", which is no mess. charset-normalizer's own ranking finds such
    cases, but also moves Spanish and Italian to Central Europe.
    """
    counts = Counter(re.findall(rb"[\x80-\xff]", sample))
    for language, (alphabet, pages) in _NOT_WESTERN.items():
        readings = {
            page: {byte: byte.decode(page, "replace") for byte in counts}
            for page in ("cp1252", *pages)
        }
        letters = [b for b in counts if any(read[b].isalpha() for read in readings.values())]
        ours = Counter({readings["cp1252"][byte]: counts[byte] for byte in letters})
        for page in pages:
            theirs = Counter({readings[page][byte]: counts[byte] for byte in letters})
            if (
                len(set(map(str.lower, theirs))) >= _FEWEST_LETTERS
                and len(set(map(str.lower, theirs.keys() - ours.keys()))) > 1
                and _fits(theirs, alphabet)
                and not any(_fits(ours, each) for each in _WESTERN)
            ):
                return language, page
    return None


def _fits(letters: Counter[str], alphabet: str) -> bool:
    within = sum(
        count for letter, count in letters.items() if letter in alphabet + alphabet.upper()
    )
    return within >= _NEARLY_ALL * letters.total()
