"""Pieces of HTML for a notebook's `_repr_html_`. Each escapes the text that it is given.

They set no colour, so that they follow the notebook's light or dark theme.
"""

from collections.abc import Iterable, Sequence
from html import escape

CELL = "padding: .2em .7em; text-align: left; border-bottom: 1px solid #8886"


def titled(title: str, *pieces: str) -> str:
    """Put pieces of HTML under a title. The classes keep MathJax from reading $ as a formula."""
    heading = f"<p><strong>{escape(title)}</strong></p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{"".join(pieces)}</div>'


def paragraphs(texts: Iterable[str]) -> str:
    """A paragraph for each text that is not empty."""
    return "".join(f'<p style="max-width: 48em">{escape(text)}</p>' for text in texts if text)


def lines(texts: Iterable[str]) -> str:
    """Lines as a command prints them, with their indentation."""
    text = escape("\n".join(texts))
    return f'<pre style="white-space: pre-wrap">{text}</pre>'


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table, in which None is an empty cell."""
    body = "".join(_row("td", row) for row in rows)
    return (
        '<div style="overflow-x: auto"><table style="border-collapse: collapse; margin-left: 0">'
        f"<thead>{_row('th', header)}</thead><tbody>{body}</tbody></table></div>"
    )


def page(title: str, document: str) -> str:
    """A whole page, in a frame on white that keeps its styles out of the notebook."""
    return (
        f'<details><summary style="cursor: pointer">{escape(title)}</summary>'
        f'<iframe sandbox title="{escape(title)}" srcdoc="{escape(document)}" '
        'style="width: 100%; height: 40em; border: 1px solid #8886; background: #fff"></iframe>'
        "</details>"
    )


def _row(tag: str, values: Sequence[object]) -> str:
    texts = ("" if value is None else escape(str(value)) for value in values)
    cells = "".join(f'<{tag} style="{CELL}">{text}</{tag}>' for text in texts)
    return f"<tr>{cells}</tr>"
