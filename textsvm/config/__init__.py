"""YAML in, typed settings out."""

from textsvm.config.loader import ConfigSource, dump_config, load_config, override, search_steps
from textsvm.config.settings import Settings

__all__ = ["ConfigSource", "Settings", "dump_config", "load_config", "override", "search_steps"]
