"""The table of blocks. A model's columns are those of the blocks that apply, in this order."""

from textsvm.features.block import Block
from textsvm.features.meaning import MeaningBlock
from textsvm.features.other_columns import ColumnBlock
from textsvm.features.terms import TermBlock
from textsvm.features.vectors import VectorBlock

#: The names are those in model files.
BLOCKS: dict[str, type[Block]] = {
    "terms": TermBlock,
    "vectors": VectorBlock,
    "columns": ColumnBlock,
    "meaning": MeaningBlock,
}
