"""One round of suggesting or auditing, from a pool's own labels to the result."""

from dataclasses import dataclass

from textsvm.corpus.messages import quoted
from textsvm.errors import DataError
from textsvm.labelling.auditing import Audit
from textsvm.labelling.guide import CANDIDATES, Guide
from textsvm.labelling.pool import Pool
from textsvm.labelling.quick_model import QuickModel
from textsvm.labelling.worksheets import SuggestedRow
from textsvm.runtime.progress import stage


@dataclass(frozen=True)
class Round:
    """The quick model of the labels that a pool came with."""

    model: QuickModel
    notices: list[str]

    @classmethod
    def of(cls, pool: Pool, candidates: int, fewest: int = 0) -> "Round":
        guide, answers = Guide(pool, pool.settings), pool.answers()
        guide.encode_for(answers, candidates, fewest)
        with stage("Training"):
            model = guide.fit(answers, candidates=candidates)
        return cls(model, [*pool.notices, *model.notices, *guide.notices])


def suggest_rows(pool: Pool, count: int) -> tuple[list[SuggestedRow], Round]:
    if not any(pool.has_text[row] for row, labels in enumerate(pool.given) if labels is None):
        column = f" in {quoted(pool.layout.label_columns, 5)}" * bool(pool.layout.label_columns)
        raise DataError(
            f"{pool.name}: every row with text has a label{column}, so there is none to suggest. "
            "To check the labels, use audit. To label the rows afresh, give --label none."
        )
    done = Round.of(pool, max(CANDIDATES, count), fewest=count)
    with stage("Choosing rows"):
        picked = done.model.suggest(count)
        guesses = done.model.guesses([each.row for each in picked], top=1)
    if len(picked) < count:
        done.notices.append(
            f"{pool.name}: only {len(picked):,} rows are left that have no label and are no copies."
        )
    rows = [
        SuggestedRow(
            row=each.row,
            id=pool.ids[each.row],
            text=pool.texts[each.row],
            suggested=tuple(guess.label for guess in best if guess.chosen) if best else None,
            probability=best[0].probability if best else None,
            reason=each.reason,
        )
        for each, best in zip(picked, guesses, strict=True)
    ]
    return rows, done


def audit_labels(pool: Pool) -> tuple[Audit, Round]:
    if not pool.answers():
        raise DataError(f"{pool.name}: no row has a label. Name their column with --label.")
    done = Round.of(pool, candidates=0)
    if not done.model.can_guess:
        raise DataError(f"{pool.name}: an audit needs rows with text under two labels or more.")
    with stage("Auditing"):
        return done.model.audit(), done
