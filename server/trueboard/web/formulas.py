"""LaTeX as MathML, which a browser draws with no script."""

from html import unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

_LONGEST = 1000
_TAGS = frozenset(
    [
        "math",
        "mrow",
        "mi",
        "mn",
        "mo",
        "mtext",
        "mspace",
        "mfrac",
        "msqrt",
        "mroot",
        "msub",
        "msup",
        "msubsup",
        "munder",
        "mover",
        "munderover",
        "mtable",
        "mtr",
        "mtd",
        "mstyle",
        "mpadded",
        "mphantom",
    ]
)
_ATTRIBUTES = frozenset(
    [
        "display",
        "displaystyle",
        "mathvariant",
        "stretchy",
        "fence",
        "form",
        "accent",
        "movablelimits",
        "linethickness",
        "width",
        "minsize",
        "maxsize",
        "columnalign",
        "scriptlevel",
    ]
)


def as_mathml(latex: str, is_block: bool) -> Markup:
    """A formula that cannot be drawn is shown as it was typed."""
    # A macro can expand to any length.
    if len(latex) <= _LONGEST and not any(
        word in latex for word in ("\\def", "command", "environment", "\\Declare")
    ):
        try:
            return _written(convert_to_element(latex, display="block" if is_block else "inline"))
        except Exception:  # the library has no common class for a formula's faults
            pass
    return Markup("<code>${}$</code>").format(latex)


def _written(element: Element) -> Markup:
    """The library copies text, links and styles through unescaped, so only what is known to be harmless is kept."""
    tag = element.tag if element.tag in _TAGS else "mrow"
    attributes = Markup().join(
        Markup(' {}="{}"').format(name, value)
        for name, value in element.attrib.items()
        if name in _ATTRIBUTES
    )
    children = Markup().join(map(_written, element))
    return Markup("<{0}{1}>{2}{3}</{0}>").format(tag, attributes, unescape(element.text or ""), children)
