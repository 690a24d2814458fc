"""The Chinese of every sentence that `language.say` makes, by its English template."""

CATALOGUE: dict[str, str] = {}
