"""`checked` in chromium, as a host and as a team, on a desktop and on a phone."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests import storage_view
from tests.pools import csv_text
from tests.web.test_browser import download, go, join, press, sign_in_as_host, submit


def _fits(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name


@pytest.mark.parametrize("width", [1280, 375])
def test_a_check_as_the_host_and_the_teams_see_it(server_process, open_page, tmp_path, width):
    server, rng = server_process, np.random.default_rng(0)
    slug = server.create(
        mechanism="checked", synthetic={"test_size": 5000, "heldback_size": 5000}, title="Trees"
    )
    key, here = storage_view.holdout(server, slug), f"/competitions/{slug}"

    def guesses(every, fitted=0):
        """Wrong on one row in so many, whichever part it lies in, and right on the first test rows."""
        wrong = np.zeros(10_000, bool)
        wrong[
            np.concatenate([key.test_rows, np.flatnonzero(key.is_heldback)])[rng.integers(every) :: every]
        ] = True
        wrong[key.test_rows[:fitted]] = False
        return (key.labels ^ wrong).astype(int) * 2 - 1

    host, team = (open_page(server, viewport={"width": width, "height": 800}) for _ in range(2))
    host.goto(f"{here}/host")
    sign_in_as_host(host, server)
    expect(host.locator("#check-advice")).to_contain_text("not worth running")
    for name in ("forest", "ridge"):
        server.team(slug, name).submit(slug, guesses(10))
    join(team, slug, "memoriser")
    fitted = guesses(5, fitted=2000)
    submit(team, tmp_path, fitted, "fitted")
    expect(team.get_by_role("status")).to_contain_text("Its score is 0.00000")
    assert download(team, "Download submission 3") == csv_text("id,prediction", range(10_000), fitted)

    host.reload()
    expect(host.locator("#check-advice")).to_contain_text("runs by itself in 6 days")
    _fits(host, "host")
    go(host, "button", "Run check 1")
    team.reload()
    expect(team.locator("#standing")).to_contain_text(
        "scored 0.00000 on the live rows and 0.20000 on fresh ones"
    )
    _fits(team, "team")

    team.goto(here)
    expect(team.locator("#standings tbody th")).to_have_text(["forest", "ridge", "memoriser you"])
    expect(team.locator("#standings td.rank")).to_have_text(["=1", "=1", "–"])
    expect(team.locator("#standings td.check .badge")).to_have_text([*["held up"] * 2, "did not hold up"])
    _fits(team, "board")
    go(team, "link", "checked score")
    expect(team.locator("#standings [aria-current]")).to_have_text("checked score")
    host.goto(f"/compare?slug={slug}")
    expect(host.locator("#runs")).to_have_attribute("data-live", "")
    _fits(host, "compare")

    host.goto(f"{here}/host")
    press(host, "checkbox", "cannot be undone")
    go(host, "button", "Close the competition")
    expect(host.locator("tbody tr").nth(2)).to_contain_text("did not hold up")
    _fits(host, "final")
