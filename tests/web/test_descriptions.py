import pytest

from trueboard.web.descriptions import as_html

SPARSE_TABLE = "|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "<\n" * 250 + "\n"


@pytest.mark.parametrize(
    "text",
    [
        SPARSE_TABLE * 6,
        SPARSE_TABLE.replace("\n", "\r") * 6,
        "".join(f"> {line}\n" for line in SPARSE_TABLE.splitlines()) * 4,
        "[a]: /" + "x" * 5000 + "\n\n" + "[a] " * 1000,
    ],
    ids=["tables", "carriage returns", "quoted", "one long link"],
)
def test_markdown_that_would_swell_is_shown_as_typed(text):
    shown = as_html(text)
    assert shown.startswith("<pre>")
    assert shown.count("<") == 2
    assert shown[5:-6].unescape() == text


def test_a_large_table_with_a_few_short_rows_is_still_a_table():
    text = "Columns\n" + "|name" * 10 + "|\n" + "|-" * 10 + "|\n" + ("|1" * 10 + "|\n") * 300 + "|1|\n" * 20
    assert as_html(text).count("<td>") == 3200


def test_a_formula_keeps_its_asterisks_and_prices_stay_prices():
    assert as_html("$a*b*c$").striptags() == "a*b*c" and "<math" in as_html("$a*b*c$")
    assert '<math display="block"><mrow><mfrac>' in as_html("$$\n\\frac{1}{n}\n$$")
    assert as_html("Win $5 or *even* $10") == "<p>Win $5 or <em>even</em> $10</p>\n"


@pytest.mark.parametrize(
    "latex",
    [r"\text{<script>}", r"\href{javascript:x}{y}", r"\style{color:red}{z}", r"\left(<script>", "{" * 400],
)
def test_a_formula_can_bring_no_script_link_or_style(latex):
    assert not any(each in as_html(f"${latex}$") for each in ("<script", "href=", "style="))


def test_aligned_formulas_have_rows_and_a_phantom_is_not_seen():
    shown = as_html(r"$$\begin{aligned} a &= b \\ c &= d \end{aligned}$$")
    assert shown.count("<mtr>") == 2 and "&amp;" not in shown
    assert as_html(r"$$\begin{gathered} a \\ c \end{gathered}$$").count("<mtr>") == 2
    assert "<mphantom><mrow><mi>a</mi>" in as_html(r"$\phantom{abc}$")
