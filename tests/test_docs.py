import re
from pathlib import Path

import pytest

from trueboard.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SOURCE = "".join(
    path.read_text() for folder in ("server", "client", "attacker") for path in ROOT.glob(f"{folder}/**/*.py")
)


def test_every_setting_is_documented():
    used = {f"TRUEBOARD_{name.upper()}" for name in Settings.model_fields} | set(
        re.findall(r"TRUEBOARD_\w+", SOURCE)
    )
    assert set(re.findall(r"TRUEBOARD_\w+", (ROOT / "docs/operating.md").read_text())) == used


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
