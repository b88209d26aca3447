"""axe-core finds no serious fault in the pages that people use most."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.pools import model

LOOKS = [({"width": 1280, "height": 800}, "light"), ({"width": 375, "height": 700}, "dark")]


@pytest.mark.parametrize(("viewport", "scheme"), LOOKS, ids=["desktop, light", "phone, dark"])
def test_no_page_has_a_serious_fault(server, open_page, viewport, scheme):
    slug = server.create(mechanism={"kind": "checked", "rounds": 2}, description="Tell **a** from b.")
    team, here = server.team(slug), f"/competitions/{slug}"
    team.submit(slug, model(0))
    server.team(slug).submit(slug, model(1))
    server.admin.release(slug)
    page, axe, faults = open_page(server, refusals=True, viewport=viewport, color_scheme=scheme), Axe(), []

    def look_at(*paths):
        for path in paths:
            page.goto(path)
            found = axe.run(page, options={"resultTypes": ["violations"], "preload": False}).response
            faults.extend(
                (path, fault["id"], node["html"])
                for fault in found["violations"]
                if fault["impact"] in ("serious", "critical")
                for node in fault["nodes"]
            )

    look_at("/competitions/absent", f"{here}/team")
    for token in (team.token, server.admin_token):
        page.request.post("/sign-in", form={"token": token}, headers={"Origin": server.url})
    look_at(here, f"{here}/team", f"{here}/host", f"{here}/versus?a=1&b=2", "/host/new")
    server.admin.close_competition(slug)
    look_at(f"{here}/results")
    assert faults == []
