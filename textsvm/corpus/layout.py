"""How a file is read. It is decided once, shown to the user, and kept in the model."""

from dataclasses import dataclass

from textsvm.corpus.messages import quoted


@dataclass(frozen=True)
class Layout:
    """The fields are JSON values, as a model file holds them. A folder of texts has none set."""

    #: Every column of the file, in order.
    columns: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    #: The other columns that a model takes as features.
    feature_columns: tuple[str, ...] = ()
    id_column: str | None = None
    label_separator: str | None = None
    #: Whether the documents are ready vectors, as in a LIBSVM file, and not texts.
    vectors: bool = False
    #: Of a delimited file: what separates its columns, and whether a byte-order mark opens it.
    separator: str | None = None
    byte_order_mark: bool = False

    def describe(self) -> list[tuple[str, str]]:
        """Titled lines that tell a user how the file was read."""
        if not self.text_columns:
            return []
        text, labels = quoted(self.text_columns), quoted(self.label_columns, 5)
        return [("Columns", f"text from {text}; labels from {labels}")]
