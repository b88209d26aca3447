"""`export site` holds what a visitor could see, and needs no server."""

import pytest

from tests.pools import model, refused_for

NAME = "=1+1<img src=x onerror=alert(1)>"
TEXT = "<script>alert(1)</script> [run](javascript:alert(1)) ![pixel](https://example.org/pixel.png)"
LINK = 'https://example.org/?a="><script>alert(1)</script>'


@pytest.fixture(scope="module")
def series(server, tmp_path_factory):
    first = server.create(title=NAME, phase="</title>Dev", description=TEXT, publish_results=False)
    second = server.create(teams_from=first, phase="Test", entries_per_team=2)
    secret = server.create(teams_from=first, private=True, title="Secret round")
    roster = tmp_path_factory.mktemp("roster") / "class.csv"
    roster.write_text(f"name,id,email,team\nAda Private,s-7731,ada@example.org,{NAME}\n")
    team = server.client(server.admin.import_roster(first, roster)[0].token)
    team.submit(first, model(1), note="own note")
    team.submit(second, model(2), entry=NAME, link=LINK, entry_note=TEXT)
    server.admin.announce(first, TEXT)
    server.admin.close_competition(first)
    return first, second, secret


def test_the_hosts_copy_holds_what_a_visitor_gets(server, series, trueboard, tmp_path):
    first, second, secret = series
    trueboard("export", first, "site", "--out", "site")
    site = tmp_path / "site"
    files = {str(each.relative_to(site)): each.read_bytes() for each in site.rglob("*.*")}
    tables = {f"{name}.{kind}" for name in ("leaderboard", "final") for kind in ("csv", "json")}
    later = {f"{second}/{name}" for name in ("index.html", "leaderboard.csv", "leaderboard.json")}
    assert set(files) == {"index.html", *tables, *later}
    for name in tables:
        assert files[name] == server.http.get(f"/competitions/{first}/{name.removesuffix('.json')}").content
    everything = b"".join(files.values()).decode()
    hidden = ("s-7731", "Ada Private", "ada@", "own note", secret, "Secret round", server.url)
    assert [each for each in hidden if each in everything] == []
    assert "\"'=1+1" in files["final.csv"].decode()
    with refused_for("competition_private"):
        server.admin.export_site(secret, tmp_path / "secret")


def test_it_opens_from_a_folder_with_no_request_and_runs_nothing(server, series, browser, tmp_path):
    index = server.admin.export_site(series[0], tmp_path)
    context, requests, problems = browser.new_context(offline=True), [], []
    context.on("request", lambda sent: requests.append(sent.url))
    context.on("console", lambda message: problems.append(message.text))
    context.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page = context.new_page()

    def links():
        assert page.locator("script, img, iframe, form").count() == 0
        return page.eval_on_selector_all("a", "links => links.map(link => link.href)")

    page.goto(index.as_uri())
    assert page.title() == page.inner_text("h1") == page.inner_text("#final tbody th bdi") == NAME
    assert "<script>alert(1)</script>" in page.inner_text("#announcements")
    found = links()
    with page.expect_navigation():
        page.get_by_role("link", name="Test").click()
    assert TEXT in page.inner_text("#leaderboard tbody th")
    found += links()
    context.close()

    assert (requests, problems) == ([index.as_uri(), (tmp_path / series[1] / "index.html").as_uri()], [])
    outside = {each for each in found if not each.startswith("https://example.org/")}
    assert outside == {each.as_uri() for each in tmp_path.rglob("*.*")}
    assert any(each.startswith("https://example.org/?a=") for each in found)
