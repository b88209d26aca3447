from datetime import UTC, datetime

from tests.accounts.services import server_with_mail
from tests.pools import csv_text, refused_for, solution_file
from tests.web.visitors import Visitor, words


def test_messages_corrections_and_moved_deadlines_are_one_list(server, trueboard, tmp_path):
    labels, deadline = [0, 1, 1, 0, 1] * 40, datetime(2099, 1, 31, 17, tzinfo=UTC)
    slug, host = server.create(solution_file(tmp_path, labels), deadline=deadline), server.admin
    team = server.team(slug)
    assert (
        "Members mailed: 0 of 1" in trueboard("announce", slug, "**Hello** <script>alert(1)</script>").stdout
    )
    host.edit_competition(slug, deadline=deadline)
    host.extend(slug, team.team(slug).id, deadline.replace(hour=23))
    host.edit_competition(slug, deadline=deadline.replace(hour=18))
    (tmp_path / "new.csv").write_text(csv_text("id,label", range(200), [1, *labels[1:]]))
    host.correct(slug, tmp_path / "new.csv", note="Sorry.")

    assert [(each.kind, each.text) for each in team.competition(slug).announcements] == [
        ("correction", "The host corrected 1 label. Sorry."),
        ("schedule", "The deadline is now 2099-01-31 18:00 UTC. It was 2099-01-31 17:00 UTC."),
        ("message", "**Hello** <script>alert(1)</script>"),
    ]
    with Visitor(server) as visitor:
        page = visitor.get(f"/competitions/{slug}").text
    assert "<strong>Hello</strong> &lt;script&gt;" in page and "The deadline is now" in page
    with refused_for("forbidden"):
        team.announce(slug, "I won.")
    with refused_for("bad_value"):
        host.announce(slug, " ")


def test_each_member_is_mailed_alone_and_once(tmp_path):
    (tmp_path / "class.csv").write_text(
        "name,email\nAda,ada@example.org\nNo,nobody@example.org\nBo,bo@example.org\nCy,\n"
    )
    with server_with_mail(tmp_path / "home") as server, Visitor(server) as browser:
        browser.as_host(server.admin_token)
        slug, host = server.create(title="Zoë's task"), server.admin
        host.import_roster(slug, tmp_path / "class.csv")
        page = browser.post(
            f"/competitions/{slug}/host/announce", data={"text": "Grüße\nBcc: x", "mail": "true"}
        )
        assert "mailed to 2 members. Not mailed: 2." in words(page.text)
        with refused_for("already_announced"):
            host.announce(slug, "Grüße\nBcc: x")
        assert host.announce(slug, "Quietly.", mail=False).mailed == 0
        for name, (to, message) in zip(("ada", "bo"), server.inbox.messages, strict=True):
            assert (to, message["To"], message["Subject"]) == (
                *[f"{name}@example.org"] * 2,
                "News from Zoë's task",
            )
            assert message.get_content().split() == [
                "Grüße",
                "Bcc:",
                "x",
                f"{server.url}/competitions/{slug}",
            ]

        server.inbox.room = 1
        assert host.announce(slug, "The mail server goes down.").mailed == 1
        assert len(host.competition(slug).announcements) == 3
