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
