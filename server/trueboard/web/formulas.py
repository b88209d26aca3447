"""LaTeX as MathML, which a browser draws with no script."""

import re
from html import unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

_LONGEST = 1000
_TAG = re.compile(
    r"m(ath|row|[ino]|text|space|frac|sqrt|root|sub|sup|subsup|under|over|underover|table|t[rd]|style|phantom|padded)"
)
_ATTRIBUTE = re.compile(
    r"display(style)?|mathvariant|stretchy|fence|form|accent|linethickness|width|height|depth|columnalign"
)

# The library draws these environments as one row, and knows others that mean the same.
_SYNONYMS = {
    r"\\(begin|end)\{aligned\}": r"\\\1{align*}",
    r"\\(begin|end)\{gather(ed|\*)?\}": r"\\\1{matrix}",
}


def as_mathml(latex: str, is_block: bool) -> Markup:
    """A formula that cannot be drawn is shown as it was typed."""
    # A macro can expand to any length.
    if len(latex) <= _LONGEST and not any(
        word in latex for word in ("\\def", "command", "environment", "\\Declare")
    ):
        known = latex
        for environment, synonym in _SYNONYMS.items():
            known = re.sub(environment, synonym, known)
        try:
            return _written(convert_to_element(known, display="block" if is_block else "inline"))
        except Exception:  # the library has no common class for a formula's faults
            pass
    return Markup("<code>${}$</code>").format(latex)


def _written(element: Element) -> Markup:
    """The library copies text, links and styles through unescaped, so only what is known to be harmless is kept."""
    tag = element.tag if _TAG.fullmatch(element.tag) else "mrow"
    attributes = Markup().join(
        Markup(' {}="{}"').format(name, value)
        for name, value in element.attrib.items()
        if _ATTRIBUTE.fullmatch(name)
    )
    children = Markup().join(map(_written, element))
    return Markup("<{0}{1}>{2}{3}</{0}>").format(tag, attributes, unescape(element.text or ""), children)
