"""Results written as the APA's manual has them."""

import re

ALPHA = 0.05


def words(name: str) -> str:
    return name.replace("_", " ")


def no_zero(value: float, digits: int = 2) -> str:
    """For what can't exceed 1."""
    return f"{value:.{digits}f}".replace("0.", ".")


def p(value: float) -> str:
    return "p < .001" if value < 0.001 else f"p = {no_zero(value, 3)}"


def f(value: float, df1: float, df2: float, name: str = "F") -> str:
    return f"{name}({round(df1, 2):g}, {round(df2, 2):g}) = {value:.2f}"


def literal(text: object) -> str:
    """A user's text on one line, which Markdown then shows as it is."""
    return re.sub(r"([\\`*\[\]<>|#&~]|\b_|_\b|^[-+=])", r"\\\1", " ".join(str(text).split()))
