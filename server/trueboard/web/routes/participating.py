"""A team's page: submitting, picking the finals and inviting members."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Query, Response

from trueboard.accounts.schemas import Addressee
from trueboard.api.dependencies import Id
from trueboard.competitions import terms
from trueboard.errors import Conflict, Problem
from trueboard.leaderboard import final
from trueboard.leaderboard.checks import checks_of_team
from trueboard.schemas import LARGEST_ID, Window, validated
from trueboard.sizes import LARGEST_ATTACHMENTS
from trueboard.submissions import service as submissions
from trueboard.submissions import uploads
from trueboard.submissions.schemas import Envelope, Submission
from trueboard.teams import joining, people
from trueboard.teams import service as teams
from trueboard.teams.schemas import Finals, Invitation
from trueboard.tokens import token_hash
from trueboard.web import live_page
from trueboard.web.auth import MEMBER, CompetitionVisit, TheCompetitionVisit, refused_on
from trueboard.web.forms import Refusal, TheFields, chosen_file, chosen_files, retry_key_of, sent_form
from trueboard.web.paging import PAGE_SIZE
from trueboard.web.rendering import redirect

router = APIRouter(prefix="/competitions/{slug}/team")

SubmissionId = Annotated[int, Query(ge=0, le=LARGEST_ID - 1)]


@router.get("")
def team_page(
    visit: TheCompetitionVisit, before: SubmissionId = 0, sent: SubmissionId = 0, repeat: bool = False
) -> Response:
    return _page(visit, before=before, sent=sent, repeat=repeat)


def _page(
    visit: CompetitionVisit,
    refusal: Refusal | None = None,
    before: int = 0,
    sent: int = 0,
    repeat: bool = False,
) -> Response:
    backend, member = visit.backend, visit.member
    if member is None or visit.team is None:
        account = visit.actor.account
        inviting = joining.teams_inviting(backend, visit.competition, account.email) if account else []
        return visit.page("join.html", refusal, inviting=inviting)
    page = submissions.own_submissions(
        backend, visit.competition, member, Window(limit=PAGE_SIZE, after=before), newest_first=True
    )
    # The finals are listed on every page, or saving the form would drop those on another.
    elsewhere = _own(visit, set(visit.team.finals) - {each.id for each in page.items})
    outcomes = final.lines_of(backend, visit.competition, visit.team.name)
    board = live_page.snapshot(backend, visit.competition, "live", may_lag=False)
    shown = board.lines_of(visit.team.name)
    return visit.page(
        "team.html",
        refusal,
        submissions=sorted([*page.items, *elsewhere], key=lambda each: -each.id),
        before=before,
        must_accept=visit.competition.rules.terms_of_use
        and not terms.has_accepted(backend, member.competition_id, member.token_hash),
        older=page.next,
        repeat=repeat,
        live_lines=shown,
        ranked=board.ranked,
        quotas_left=submissions.quotas_left(backend, visit.competition, member),
        outcomes=outcomes,
        checks=[check for each in outcomes for check in each.checks]
        or checks_of_team(backend, visit.competition, visit.team),
        receipt=next(iter(_own(visit, [sent])), None) if sent else None,
        server_url=str(visit.request.base_url).rstrip("/"),
        client_source=backend.settings.client_source,
        most_bytes=submissions.largest_table(backend, visit.competition) + LARGEST_ATTACHMENTS,
        most_attached=LARGEST_ATTACHMENTS,
    )


def _own(visit: CompetitionVisit, ids: Iterable[int]) -> list[Submission]:
    owner = visit.backend, visit.competition, visit.require_member()
    return [
        found
        for wanted in ids
        for found in submissions.own_submissions(*owner, Window(limit=1, after=wanted - 1)).items
        if found.id == wanted
    ]


@router.post("/members", dependencies=[MEMBER, refused_on(_page, "invite")])
def invite(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    name = validated(Invitation, {"name": fields.get("member", "")}).name
    made = people.invite(visit.backend, visit.competition, visit.require_member(), name, retry_key_of(fields))
    return visit.page("invited.html", made=made)


@router.post("/members/{member_id}/remove", dependencies=[MEMBER, refused_on(_page, "invite")])
def remove_teammate(visit: TheCompetitionVisit, member_id: Id) -> Response:
    people.remove_teammate(visit.backend, visit.competition, visit.require_member(), member_id)
    return redirect(f"{visit.path}/team#members")


@router.post("/invitations", dependencies=[MEMBER, refused_on(_page, "invite")])
def invite_address(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    email = validated(Addressee, {"email": fields.get("email", "")}).email
    joining.invite_address(
        visit.backend, visit.competition, visit.require_member(), email, undo="undo" in fields
    )
    return redirect(f"{visit.path}/team#members")


@router.post("/terms", dependencies=[MEMBER])
def accept_terms(visit: TheCompetitionVisit) -> Response:
    joining.accept_terms(visit.backend, visit.competition, visit.require_member())
    return redirect(visit.path)


@router.post("/token", dependencies=[MEMBER])
def replace_token(visit: TheCompetitionVisit) -> Response:
    made = people.replace_own_token(visit.backend, visit.require_member())
    # The browser may have signed in with the token that has just ended.
    return visit.sign_in(visit.page("own_token.html", made=made), token_hash(made.token))


@router.post("/submit", dependencies=[MEMBER, refused_on(_page, "submit")])
async def submit(visit: TheCompetitionVisit) -> Response:
    """Sending the form twice costs nothing more: the same predictions get the stored answer."""
    request, backend, member = visit.request, visit.backend, visit.require_member()
    with uploads.counting_refusals(backend, member):
        limit = await uploads.limit_for(backend, member, "table")
        async with sent_form(request, limit + LARGEST_ATTACHMENTS) as (fields, data):
            envelope = validated(Envelope, dict(fields))
            content = chosen_file(data, "file", "file of predictions").file.read
            attached = chosen_files(data, "attachment")
            [receipt] = await uploads.score(
                request, backend, member, content, "table", envelope, most_bytes=limit, attached=attached
            )
    is_repeat = receipt.id <= visit.competition.ledger.submissions
    return redirect(f"{visit.path}/team?sent={receipt.id}{'&repeat=true' * is_repeat}")


@router.post("/finals", dependencies=[MEMBER])
def pick_finals(visit: TheCompetitionVisit, fields: TheFields, before: SubmissionId = 0) -> Response:
    picks = [] if "default" in fields else fields.getlist("final")
    standing = {str(each) for each in visit.team.finals} if visit.team else set()
    # Picks that stand already come from a form that was sent twice.
    if "shown" in fields and standing not in (set(fields["shown"].split()), set(picks)):
        changed = "Your finals have changed since this page was opened, so nothing was saved. They are ticked below."
        return _page(visit, Refusal("finals", Conflict(changed)), before)
    try:
        finals = validated(Finals, {"submission_ids": picks})
        teams.pick_finals(visit.backend, visit.require_member(), finals.submission_ids)
    except Problem as problem:
        return _page(visit, Refusal("finals", problem, fields), before)
    return redirect(f"{visit.path}/team#submissions")
