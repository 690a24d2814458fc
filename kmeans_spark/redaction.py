"""Keeps passwords and tokens out of logs, summaries and reports."""

import re

HIDDEN = "***"

_SECRET_NAME = r"passw(?:or)?d|pwd|secret|token|credential|signature|(?:access|account|api|private)[._-]?key"
_IN_TEXT = (
    # scheme://user:PASSWORD@host. A password may hold slashes; host:port/a@b is a path.
    r"(://[^\s/:@]*:(?!\d*/))\S+(?=@)",
    r"(jdbc:oracle:\w+:[^\s/@]+/)\S+(?=@)",
    # name=VALUE, as in a query, a JDBC or Connect address, or a setting.
    rf"""((?:(?:{_SECRET_NAME})[\w.-]{{0,100}}|[?&]sig)=)(?:"[^"]*"|'[^']*'|\{{[^}}]*\}}|[^\s&;]+)""",
)


def without_secrets(text: str, name: str = "") -> str:
    """A URI or a message with its secrets hidden; or the value of the setting `name`."""
    if re.search(_SECRET_NAME, name, re.IGNORECASE):
        return HIDDEN
    for pattern in _IN_TEXT:
        text = re.sub(pattern, rf"\1{HIDDEN}", text, flags=re.IGNORECASE)
    return text
