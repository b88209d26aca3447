import re
from pathlib import Path

import pytest

from trueboard.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCE = "".join(
    path.read_text() for folder in ("server", "client", "attacker") for path in ROOT.glob(f"{folder}/**/*.py")
)


def test_the_manual_can_be_read_in_an_hour():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= 15_000


def test_the_index_lists_every_page():
    index = (ROOT / "docs/README.md").read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT / 'docs')})" not in index] == [
        ROOT / "docs/README.md"
    ]


def test_the_pages_name_only_flags_that_exist():
    flags = set(re.findall(r"--[a-z-]+", (ROOT / "docs/reference/commands.md").read_text()))
    for page in MANUAL:
        assert set(re.findall(r"`(--[a-z-]+)", page.read_text())) <= flags, page.name


def test_every_setting_is_documented():
    used = {f"TRUEBOARD_{name.upper()}" for name in Settings.model_fields} | set(
        re.findall(r"TRUEBOARD_\w+", SOURCE)
    )
    assert set(re.findall(r"TRUEBOARD_\w+", (ROOT / "docs/reference/server.md").read_text())) == used


def test_the_code_names_only_pages_that_exist():
    assert {name for name in re.findall(r"docs/[\w/-]+\.md", SOURCE) if not (ROOT / name).exists()} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}
