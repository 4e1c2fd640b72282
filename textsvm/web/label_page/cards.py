"""A row as the page shows it: whole and with guesses, or as a line in a list."""

from dataclasses import dataclass

from textsvm.labelling.pool import Pool
from textsvm.labelling.quick_model import Guess, QuickModel
from textsvm.output.cell_values import cell_text
from textsvm.web.label_page.ledger import Entry, Ledger

#: How many characters are shown of a document, of a row in a list, and of another column's cell.
_WHOLE, _EXCERPT, _CELL = 100_000, 320, 300
#: As many as there are number keys.
_GUESSES = 9
#: Words are shown for guesses that are this likely, if they weigh this share of the strongest.
_WORTH_EXPLAINING, _WORTH_MARKING = 0.15, 0.3
#: After the first few answers, all labels are about as likely. That is no guess yet.
_LEAST_SPREAD = 0.05

Span = tuple[int, int]


@dataclass(frozen=True)
class ShownGuess:
    label: str
    probability: float
    #: Whether the model would give this label.
    chosen: bool
    words: list[str]


@dataclass(frozen=True)
class Card:
    row: int
    id: str
    #: The text in pieces. Every second one is a word behind the best guess.
    pieces: list[str]
    #: How many characters are left out at the end.
    cut: int
    columns: list[tuple[str, str]]
    guesses: list[ShownGuess]
    entry: Entry | None
    #: Why it comes: `random`, `typical`, `unsure`, `unfamiliar`, `rejected`, `next` or `chosen`.
    reason: str


@dataclass(frozen=True)
class RowLine:
    row: int
    id: str
    text: str
    entry: Entry | None


def card(pool: Pool, ledger: Ledger, model: QuickModel | None, row: int, reason: str) -> Card:
    text, layout = pool.texts[row][:_WHOLE], pool.layout
    guesses, marked = _guesses(model, ledger, row) if model else ([], [])
    shown = {*layout.text_columns, *layout.label_columns, layout.id_column}
    others = [name for name in pool.columns if name not in shown] if layout.text_columns else []
    cells = [(name, cell_text(pool.columns[name][row]).strip()) for name in others]
    return Card(
        row=row,
        id=pool.ids[row],
        pieces=_pieces(text, marked),
        cut=len(pool.texts[row]) - len(text),
        columns=[(name, excerpt(cell, _CELL)) for name, cell in cells if cell],
        guesses=guesses,
        entry=ledger.entries.get(row),
        reason=reason,
    )


def line(pool: Pool, ledger: Ledger, row: int, around: str = "") -> RowLine:
    """A long text is shown from just before `around`, if it has that."""
    text = pool.texts[row]
    if len(text) > _EXCERPT and (place := text.lower().find(around.lower())) > _EXCERPT // 2:
        text = "…" + text[place - _EXCERPT // 4 :]
    return RowLine(row, pool.ids[row], excerpt(text), ledger.entries.get(row))


def excerpt(text: str, length: int = _EXCERPT) -> str:
    return " ".join(text[:length].split()) + "…" * (len(text) > length)


def _guesses(model: QuickModel, ledger: Ledger, row: int) -> tuple[list[ShownGuess], list[Span]]:
    """The guesses, and where the words behind the best one stand."""
    # A label may have been renamed since the model was trained.
    guesses = [each for each in model.guesses([row], _GUESSES)[0] if each.label in ledger.names]
    spread = guesses[0].probability - guesses[-1].probability if guesses else 0
    if not guesses or (spread < _LEAST_SPREAD and not model.multilabel):
        return [], []
    text, spans = model.pool.texts[row], [_spans(model, row, guess) for guess in guesses]
    shown = [
        ShownGuess(
            label=guess.label,
            probability=guess.probability,
            chosen=guess.chosen,
            words=list(dict.fromkeys(text[start:end].lower() for start, end in own)),
        )
        for guess, own in zip(guesses, spans, strict=True)
    ]
    return shown, spans[0]


def _spans(model: QuickModel, row: int, guess: Guess) -> list[Span]:
    """The strongest first. Punctuation counts for the model, but tells a reader nothing."""
    if guess.probability < _WORTH_EXPLAINING:
        return []
    found = sorted(model.words(row, guess.label), key=lambda span: -span[2])
    text = model.pool.texts[row]
    return [
        (start, end)
        for start, end, weight in found
        if weight >= _WORTH_MARKING * found[0][2] and any(map(str.isalnum, text[start:end]))
    ]


def _pieces(text: str, spans: list[Span]) -> list[str]:
    """The text is cut here, as JavaScript counts positions differently where there are emoji."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if done <= start and end <= len(text):
            pieces += [text[done:start], text[start:end]]
            done = end
    return [*pieces, text[done:]]
