"""A host's Markdown as HTML that runs nothing and fetches nothing."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

from trueboard.web.formulas import as_mathml

_MOST_DOLLARS = 1000  # each one that opens no formula is searched from


def _fit_the_page(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):  # the page has its own h1 and h2
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        if style := token.attrs.pop("style", None):  # a column's alignment; the policy forbids inline style
            token.attrs["class"] = f"align-{str(style).removeprefix('text-align:')}"


def _image_as_link(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    """Showing it would tell another host who reads the page."""
    image = tokens[index]
    return f'<a href="{escape(image.attrs["src"])}">{escape(image.content or "image")}</a>'


def _formula(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    return str(as_mathml(tokens[index].content.strip(), is_block=tokens[index].markup == "$$"))


_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_markdown.core.ruler.push("fit_the_page", _fit_the_page)
_markdown.add_render_rule("image", _image_as_link)
# As in pandoc, "$5 or $10" is no formula.
_markdown.use(
    dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True
)
for _rule in ("math_inline", "math_inline_double", "math_block"):
    _markdown.add_render_rule(_rule, _formula)


def _most_cells(text: str) -> int:
    """A table pads each row to its header's width, and ends at an empty line at the latest."""
    blocks = re.split(r"\n[ \t]*\n", re.sub(r"\r\n?", "\n", text))
    return sum(
        len(lines) * (1 + max(line.count("|") for line in lines))
        for lines in (block.split("\n") for block in blocks)
    )


def _length_of_links(tokens: Sequence[Token]) -> int:
    """A link that is defined once is written out at each use."""
    inline = (child for token in tokens for child in token.children or ())
    return sum(len(str(value)) for child in inline for value in child.attrs.values())


@lru_cache(maxsize=64)
def as_html(text: str) -> Markup:
    """Markdown that would swell out of all proportion is shown as it was typed."""
    allowance = 2000 + len(text)
    if _most_cells(text) <= allowance and text.count("$") <= _MOST_DOLLARS:
        tokens = _markdown.parse(text)
        if _length_of_links(tokens) <= 20 * allowance:
            return Markup(_markdown.renderer.render(tokens, _markdown.options, {}))
    return Markup("<pre>{}</pre>").format(text)


def first_paragraph(text: str) -> str:
    """As plain text, with a formula as it was typed."""
    for opening, content in pairwise(_markdown.parse(text)):
        if opening.type == "paragraph_open":
            return "".join(
                " " if each.type.endswith("break") else each.content for each in content.children or ()
            )
    return ""
