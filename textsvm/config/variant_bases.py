"""Variants that extend another config, as in `variants: {tuned: {extends: auto}}`."""

from itertools import chain

from textsvm.config.changes import dotted, without
from textsvm.config.reporting import SHARED_BY_VARIANTS
from textsvm.config.search_settings import search_steps
from textsvm.config.section import Changes
from textsvm.config.settings import Settings


def unclaimed(keys: Changes, base: Settings, written_in_base: list[str]) -> Changes:
    """The keys that a base config neither sets nor searches, and that a variant may change."""
    searched = chain.from_iterable(map(dotted, chain.from_iterable(search_steps(base.search))))
    return without(keys, {*SHARED_BY_VARIANTS, *written_in_base, *searched})


def changes_between(settings: Settings, target: Settings) -> Changes:
    """What a variant must change to have the target's pipeline."""
    before, after = dotted(settings.model_dump()), dotted(target.model_dump())
    differing = {key: value for key, value in after.items() if value != before[key]}
    # A key that a variant sets drops out of an inherited search, so the search is spelled out.
    if target.search.has_candidates or target.search.steps:
        differing |= dotted({"search": target.search.model_dump(exclude_defaults=True)})
    return without(differing, SHARED_BY_VARIANTS)
