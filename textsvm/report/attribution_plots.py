"""The pictures of an attribution: a plane among the texts, and who leads along a text."""

import os
import re
from itertools import combinations, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from textsvm.authorship.attribution_results import PlanePicture, RollingScores, WordPlane
from textsvm.output.display import shorten
from textsvm.report.figures import COLOURS, INK, MARKERS, MUTED

_MOST_NAMES = 24


def _look(author: str, authors: list[str]) -> dict[str, Any]:
    """An author's colour and marker, the same in every picture."""
    number = authors.index(author)
    return {
        "color": COLOURS[number % (len(COLOURS) - 1)],
        "marker": MARKERS[number % len(MARKERS)],
        "label": f" {shorten(author, 24)}",  # A label that opens with _ would be dropped.
    }


def _clouds(picture: PlanePicture) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    disputed = [text.rates for text in picture.disputed]
    return np.array(picture.above), np.array(picture.below), np.array(disputed)


def _titles(plane: WordPlane) -> list[str]:
    return [f"“{shorten(word, 24)}” per 1,000 words" for word in plane.weights]


def _scatter(
    axes: Axes, clouds: tuple[np.ndarray, ...], plane: WordPlane, authors: list[str]
) -> None:
    for cloud, author in zip(clouds, (plane.above, plane.below), strict=False):
        axes.plot(*cloud.T, ls="", alpha=0.75, mew=0, ms=6, **_look(author, authors))
    axes.plot(*clouds[2].T, "D", mfc="white", mec=INK, mew=1.1, ms=5, label=" Disputed", zorder=9)
    axes.legend(loc="upper right", ncols=3, borderaxespad=0, handletextpad=0)


def line(picture: PlanePicture, authors: list[str], axes: Axes) -> None:
    """A plane on one word or two. With one, the texts are spread upward to be seen."""
    plane, clouds = picture.plane, _clouds(picture)
    weights, titles = list(plane.weights.values()), _titles(plane)
    if len(weights) == 1:
        bands = zip(clouds, (2, 1, 0), strict=True)
        clouds = tuple(np.column_stack([c, y + np.linspace(0.15, 0.85, len(c))]) for c, y in bands)  # type: ignore[assignment]
        weights, titles = [*weights, 0], [*titles, ""]
        axes.set_yticks([])
    _scatter(axes, clouds, plane, authors)
    axes.margins(0.06, 0.1)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim(), xlabel=titles[0], ylabel=titles[1])
    normal = np.array(weights)
    point = normal * plane.threshold / (normal @ normal)
    axes.axline(tuple(point), tuple(point + normal[::-1] * [1, -1]), color=INK, lw=1.2)
    _name(axes, picture, clouds[2], np.vstack(clouds))


def space(picture: PlanePicture, authors: list[str], axes: Any) -> None:
    """A plane on three words, seen almost along its edge, so that the gap shows."""
    from mpl_toolkits.mplot3d import art3d, proj3d

    plane, clouds = picture.plane, _clouds(picture)
    weights, points = np.array(list(plane.weights.values())), np.vstack(clouds)
    low, high = points.min(axis=0), points.max(axis=0) + 1e-3
    # The word that weighs most stands upright, so that the plane lies like a floor.
    order = np.argsort(np.abs(weights) * (high - low))
    weights, low, high = weights[order], low[order], high[order]
    clouds = (clouds[0][:, order], clouds[1][:, order], clouds[2][:, order])
    low, high = low - 0.04 * (high - low), high + 0.04 * (high - low)
    _scatter(axes, clouds, plane, authors)
    corners = _section(weights, plane.threshold, low, high)
    if len(corners) > 2:
        axes.add_collection3d(art3d.Poly3DCollection([corners], fc=MUTED, ec=INK, lw=1, alpha=0.3))
    for name, title, *limits in zip("xyz", np.array(_titles(plane))[order], low, high, strict=True):
        axes.set(**{f"{name}lim": limits, f"{name}label": title})
        getattr(axes, f"{name}axis").set_pane_color("#fafbfc")
    shape = np.array([1.3, 1.3, 1.0])
    axes.set_position((0, 0.04, 1, 0.96))
    axes.set_box_aspect(shape, zoom=1.15)
    axes.set_proj_type("ortho")
    axes.locator_params(nbins=5)
    axes.view_init(*_edge_on(weights * (high - low) / shape))
    flat = [np.column_stack(proj3d.proj_transform(*c.T, axes.get_proj())[:2]) for c in clouds]
    axes.apply_aspect()
    _name(axes, picture, flat[2], np.vstack(flat))


def _section(
    weights: np.ndarray, threshold: float, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """The corners, in order, of the polygon in which the plane cuts the box."""
    cuts = []
    for a, b in combinations(map(np.array, product(*zip(low, high, strict=True))), 2):
        first, second = a @ weights - threshold, b @ weights - threshold
        if np.count_nonzero(a != b) == 1 and first * second < 0:
            cuts.append(a + (b - a) * first / (first - second))
    corners = np.reshape(cuts, (-1, 3))
    x, y, _ = (corners - corners.sum(axis=0) / max(len(cuts), 1)).T
    return corners[np.argsort(np.arctan2(y, x))]


def _edge_on(normal: np.ndarray) -> tuple[float, float]:
    """An elevation and azimuth that look nearly along the plane, and show all three axes."""
    azimuths = np.radians([turn + step for turn in (0, 90, 180, 270) for step in range(25, 66, 2)])
    slopes = -(normal[0] * np.cos(azimuths) + normal[1] * np.sin(azimuths)) / normal[2]
    elevations = np.degrees(np.arctan(slopes))
    best = (np.abs(elevations - 14) + 10 * np.abs(np.cos(2 * azimuths))).argmin()
    return float(elevations[best] + 1), float(np.degrees(azimuths[best]))


def _name(axes: Axes, picture: PlanePicture, places: np.ndarray, others: np.ndarray) -> None:
    """Label the disputed texts, each at the nearest spot that is free of points and labels."""
    ids = [re.sub(r"\.\w{1,4}$", "", text.id) for text in picture.disputed[:_MOST_NAMES]]
    shared = os.path.commonprefix(ids) if len(ids) > 1 else ""  # noqa: RUF071 (these are names)
    common = re.sub(r"[^\W_]*$", "", shared)
    to_points = 72 / axes.figure.dpi
    taken = axes.transData.transform(others) * to_points
    angles = np.radians([90, 270, 0, 180, 45, 135, 225, 315, 68, 112, 248, 292])
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    box = axes.bbox.get_points() * to_points
    for name, place in zip(ids, places, strict=False):
        label = shorten(name.removeprefix(common) or name, 22)
        half, origin = (
            np.array([2.4 * len(label), 4.5]),
            axes.transData.transform(place) * to_points,
        )
        spots = np.vstack([directions * (half + reach) for reach in (6, 14, 24, 36, 50)]) + origin
        clashes = (np.abs(spots[:, None] - taken) < half + 3.5).all(axis=2).sum(axis=1)
        outside = ((spots - half < box[0]) | (spots + half > box[1])).any(axis=1)
        spot = spots[(clashes + 9 * outside).argmin()]
        taken = np.vstack(
            [taken, np.linspace(spot - half * [1, 0], spot + half * [1, 0], len(label) + 1)]
        )
        axes.annotate(
            label,
            place,
            spot - origin,
            textcoords="offset points",
            ha="center",
            va="center",
            size=8.5,
            zorder=10,
            annotation_clip=False,
            arrowprops={"arrowstyle": "-", "color": MUTED, "lw": 0.5, "shrinkA": 0, "shrinkB": 3},
        )


def rolling(text: RollingScores, authors: list[str], axes: Axes) -> None:
    for author, scores in text.scores.items():
        axes.plot(text.middles, scores, ms=3.5, **_look(author, authors))
    axes.set(xlabel="Middle of the window, in words", ylabel="Score")
    axes.margins(y=0.35)
    axes.locator_params(nbins=5)
    axes.legend(loc="upper center", ncols=3, borderaxespad=0, columnspacing=1, handletextpad=0.2)
