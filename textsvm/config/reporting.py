"""What an experiment compares, and what it writes."""

from textsvm.config.section import Section


class CompareSettings(Section):
    pass


class ReportSettings(Section):
    pass
