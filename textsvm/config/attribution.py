"""How disputed texts are attributed."""

from textsvm.config.section import Section


class AttributionSettings(Section):
    pass
