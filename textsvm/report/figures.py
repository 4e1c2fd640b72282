"""What all figures share: their look, and the way from Matplotlib to SVG."""

import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Okabe and Ito's colours, which colour-blind readers can tell apart. Vary the marker too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1f2933")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
INK, MUTED, FAINT = "#1f2933", "#5f6b7a", "#e6e9ee"

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # Text stays text, in any script that the reader's fonts cover.
    "svg.hashsalt": "textsvm",  # Ids then follow from content, so a figure is repeatable.
    "text.parse_math": False,
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.labelpad": 6,
    "axes.edgecolor": "#aab2bd",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "ytick.major.pad": 5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.7,
    "lines.markersize": 5,
}


def draw(
    plot: Callable[["Axes"], object],
    size: tuple[float, float] = (5.2, 3.7),
    *,
    fit: bool = False,
    projection: str | None = None,
) -> str:
    """Call `plot` on fresh axes, `size` inches large, and return the figure as SVG.

    The margins suit numeric ticks. `fit` measures the text instead, which takes twice as long.
    Pass users' text through `tables.shorten`.
    """
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        width, height = size
        figure = Figure(size)
        figure.subplots_adjust(0.62 / width, 0.52 / height, 1 - 0.18 / width, 1 - 0.12 / height)
        plot(figure.add_subplot(projection=projection))
        svg = io.StringIO()
        figure.savefig(
            svg,
            format="svg",
            bbox_inches="tight" if fit else None,
            metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]),
        )
    text = svg.getvalue()
    return text[text.index("<svg") :]
