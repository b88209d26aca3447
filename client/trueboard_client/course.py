"""The part of `Client` that runs a class: rosters, teams, people, late work, corrections and copies."""

from datetime import datetime
from pathlib import Path
from typing import Any

from trueboard_client import models
from trueboard_client.accounts import AccountCalls
from trueboard_client.connection import FilePath, at, given


class CourseCalls(AccountCalls):
    """From `teams` on, these need a host's token, or for some an assistant's."""

    def accept_terms(self, slug: str) -> None:
        """Accept the competition's `terms`, so that you can download and submit."""
        self._connection.request("POST", at(slug, "team", "terms"))

    def invite_address(self, slug: str, email: str, *, undo: bool = False) -> models.Team:
        """Where joining needs a verified address, let that address's owner join this client's team."""
        path = at(slug, "team", "invitations", email)
        return models.Team(**self._connection.json("DELETE" if undo else "PUT", path))

    def invite(self, slug: str, name: str) -> models.TeamToken:
        """Where teams register themselves, add someone to this client's team, with a token of their own."""
        path = at(slug, "team", "members")
        return models.TeamToken(**self._connection.json("POST", path, json={"name": name}, repeatable=False))

    def remove_teammate(self, slug: str, member_id: int) -> None:
        """Where teams register themselves, remove a teammate who joined after you."""
        self._connection.request("DELETE", at(slug, "team", "members", str(member_id)), repeatable=False)

    def teams(self, slug: str) -> list[models.Team]:
        """Every team with its members and its entries."""
        return [models.Team(**item) for item in self._connection.items(at(slug, "teams"))]

    def import_roster(
        self,
        slug: str,
        roster: FilePath,
        *,
        name_column: str | None = None,
        id_column: str | None = None,
        team_column: str | None = None,
        email_column: str | None = None,
        regroup: bool = False,
        dry_run: bool = False,
    ) -> models.Roster:
        """Give a token to each person of a class list who has none yet, and close registration.

        `regroup` moves those who are here to the list's teams. `dry_run` gives the `moves`, and changes nothing.
        """
        files = {"file": Path(roster).read_bytes()}
        columns = {"name": name_column, "id": id_column, "team": team_column, "email": email_column}
        query = {f"{name}_column": heading for name, heading in given(columns).items()}
        query |= {"regroup": regroup, "dry_run": dry_run}
        answer = self._connection.json(
            "POST", at(slug, "roster"), files=files, params=query, repeatable=False
        )
        made = models.Roster(models.TeamToken(**item) for item in answer["items"])
        made.notes, made.moves = answer["notes"], [models.Move(**each) for each in answer["moves"]]
        return made

    def mail_links(self, slug: str) -> models.Mailing:
        """Mail a link that signs them in to each member who has not been sent one."""
        answer = self._connection.json("POST", at(slug, "mailings"), repeatable=False, timeout=3600)
        return models.Mailing(**answer)

    def disqualify(self, slug: str, team_id: int, *, disqualified: bool = True) -> models.Team:
        """Take a team off the boards, or put it back."""
        body = {"disqualified": disqualified}
        return models.Team(**self._connection.json("PATCH", at(slug, "teams", str(team_id)), json=body))

    def rename_team(self, slug: str, team_id: int, name: str) -> models.Team:
        """Its members and its submissions stay."""
        return models.Team(
            **self._connection.json("PATCH", at(slug, "teams", str(team_id)), json={"name": name})
        )

    def baselines(self, slug: str) -> list[models.Baseline]:
        """The host's own entries."""
        return [models.Baseline(**item) for item in self._connection.items(at(slug, "baselines"))]

    def edit_baseline(
        self,
        slug: str,
        baseline_id: int,
        *,
        name: str | None = None,
        link: str | None = None,
        note: str | None = None,
        points: float | None = None,
        withdrawn: bool | None = None,
    ) -> models.Baseline:
        """Change what is given, also after the close. One that is `withdrawn` is on no board."""
        body = {"name": name, "link": link, "note": note, "withdrawn": withdrawn}
        body["points"] = (
            None if points is None else str(points)
        )  # JSON has no nan, which the server is to refuse
        return models.Baseline(
            **self._connection.json("PATCH", at(slug, "baselines", str(baseline_id)), json=body)
        )

    def move_member(self, slug: str, member_id: int, team: str, *, new: bool = False) -> models.Team:
        """Move a person to the team of that name, and return it. `new` makes it if there is none."""
        path = at(slug, "members", str(member_id))
        return models.Team(**self._connection.json("PATCH", path, json={"team": team, "new": new}))

    def remove_member(self, slug: str, member_id: int) -> None:
        """Take a person out of this competition. What they sent stays with their team."""
        self._connection.request("DELETE", at(slug, "members", str(member_id)), repeatable=False)

    def reissue_token(self, slug: str, team_id: int) -> list[models.TeamToken]:
        """Replace the token of each member of a team."""
        answer = self._connection.json("POST", at(slug, "teams", str(team_id), "token"))
        return [models.TeamToken(**item) for item in answer["items"]]

    def reissue_member_token(self, slug: str, member_id: int) -> models.TeamToken:
        """Replace one person's token, in every competition where it works."""
        return models.TeamToken(**self._connection.json("POST", at(slug, "members", str(member_id), "token")))

    def reissue_all_tokens(self, slug: str) -> list[models.TeamToken]:
        """Replace everyone's token."""
        return [
            models.TeamToken(**item) for item in self._connection.json("POST", at(slug, "tokens"))["items"]
        ]

    def extend(self, slug: str, team_id: int, until: datetime | str | None) -> models.Team:
        """Give one team a later deadline, or with None take it back."""
        body = {"until": until.isoformat() if isinstance(until, datetime) else until}
        return models.Team(
            **self._connection.json("PUT", at(slug, "teams", str(team_id), "extension"), json=body)
        )

    def attachments(self, slug: str, submission_id: int | None = None) -> bytes:
        """As a zip: those of all finals, or of one submission, which its own team may fetch too."""
        whose = () if submission_id is None else ("submissions", str(submission_id))
        return self._connection.request("GET", at(slug, *whose, "attachments.zip"), timeout=900).content

    def late_entries(self, slug: str) -> list[models.LateEntry]:
        """The submissions that came after the close."""
        return [models.LateEntry(**item) for item in self._connection.items(at(slug, "late"))]

    def admit(
        self, slug: str, submission_id: int, *, admitted: bool = True, even_if_worse: bool = False
    ) -> models.LateEntry:
        """Make a late submission its team's entry on the final board, or take it off again."""
        path = at(slug, "late", str(submission_id))
        body = {"admitted": admitted, "even_if_worse": even_if_worse}
        return models.LateEntry(**self._connection.json("PATCH", path, json=body))

    def correct(
        self,
        slug: str,
        solution: FilePath,
        *,
        some_rows: bool = False,
        note: str | None = None,
        dry_run: bool = False,
        after: int | None = None,
    ) -> models.CorrectionReport:
        """Replace wrong labels from a fixed solution, or with `some_rows` from a list of the rows to change.

        `after` is that of a dry run's report. With it, the call is refused if another correction came between.
        """
        query = given({"some_rows": some_rows, "note": note, "dry_run": dry_run, "after": after})
        body: dict[str, Any] = {
            "content": Path(solution).read_bytes(),
            "headers": {"Content-Type": "text/csv"},
        }
        answer = self._connection.json("POST", at(slug, "corrections"), params=query, timeout=900, **body)
        return models.CorrectionReport(**answer)

    def similar(self, slug: str) -> models.Similar:
        """Groups of teams whose predictions agree far more than models of that quality do."""
        return models.Similar(**self._connection.json("GET", at(slug, "similar")))
