"""Settings, limits and project hints. Only this package reads the environment and home folder."""

from jujucore.config.hints import HINTS_FILE, Hints, parse_hints
from jujucore.config.limits import Limits
from jujucore.config.modes import (
    Ask,
    Feature,
    Profile,
    RecoveryMode,
    Results,
    SandboxMode,
    Surface,
    Trust,
    chosen,
    stricter,
)
from jujucore.config.settings import LanguageServer, Settings, load_settings

__all__ = [
    "HINTS_FILE",
    "Ask",
    "Feature",
    "Hints",
    "LanguageServer",
    "Limits",
    "Profile",
    "RecoveryMode",
    "Results",
    "SandboxMode",
    "Settings",
    "Surface",
    "Trust",
    "chosen",
    "load_settings",
    "parse_hints",
    "stricter",
]
