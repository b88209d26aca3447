import pytest

from tests.pools import model, refused_for
from trueboard.errors import InvalidFile
from trueboard.files.roster import Columns, read_roster
from trueboard_client import ApiError

EXPORTS = {
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Group work (77)\n,,,,,Manual Posting\n"
        '    Points Possible,,,,,5.00\n"Lund, Ines",31,u31,ilund,A,4\n"Okoye, Tom",32,u32,tokoye,A,\n'
        '"Student, Test",99,,f00,A,\n',
        [("Lund, Ines", "31", None), ("Okoye, Tom", "32", None)],
    ),
    "canvas groups": (
        "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id\n"
        '"Lund, Ines",31,u31,ilund,A,Oak,5,\n"Okoye, Tom",32,u32,tokoye,A,,,\n',
        [("Lund, Ines", "u31", "Oak"), ("Okoye, Tom", "u32", None)],
    ),
    "moodle": (
        '\ufeff"First name",Surname,"ID number",Institution,"Email address","Course total (Real)"\n'
        "Ines,Lund,,,il@example.org,-\nTom,Okoye,,,to@example.org,-\n",
        [("Ines Lund", "il@example.org", None), ("Tom Okoye", "to@example.org", None)],
    ),
    "gradescope": (
        "First Name,Last Name,SID,Email,Role\nInes,Lund,007,il@example.org,Student\n"
        "Pia,Voss,,pv@example.org,Instructor\nRaj,Dev,9,rd@example.org,TA\n",
        [("Ines Lund", "007", None)],
    ),
    "google form": (
        "Timestamp,Email Address,What is your name?,What is your team's name?\n"
        "1/2/2030 9:00,il@example.org,Ines  Lund,Oak\n",
        [("Ines Lund", "il@example.org", "Oak")],
    ),
    "microsoft form": (
        "ID;Start time;Completion time;Email;Name;Team\n1;x;y;il@example.org;Ines Lund;Oak\n",
        [("Ines Lund", "il@example.org", "Oak")],
    ),
    "spreadsheet": ("name,id,team\n,-,-\nInes Lund,12.0,3.0\nTotal,1,\n", [("Ines Lund", "12", "3")]),
    "canvas, by first name": ("Student,ID\nInes Lund,31\nTest Student,99\n", [("Ines Lund", "31", None)]),
    "moodle in French": (
        "Identifiant,Nom complet,Adresse de courriel\nParticipant1,Ines Lund,il@example.org\n",
        [("Ines Lund", "il@example.org", None)],
    ),
    "teams alone": ("team,id\nOak,1\n", [("Oak", "1", "Oak")]),
}
TUTORIALS = "name,id,Groups\n" + "".join(f"s{at},{at},Monday\n" for at in range(20))


def read(text, **columns):
    return [entry[1:4] for entry in read_roster(text.encode(), Columns(**columns)).entries]


@pytest.mark.parametrize(("text", "people"), EXPORTS.values(), ids=EXPORTS)
def test_an_export_is_read_as_it_comes(text, people):
    assert read(text) == people


@pytest.mark.parametrize(
    ("text", "flag", "columns", "first"),
    [
        (
            "Vorname,Nachname,id\nInes,Lund,1\n",
            "--name-column",
            {"name": "Vorname,Nachname"},
            ("Ines Lund", "1", None),
        ),
        (
            "identifier,id,name\nInes,1,\nTom,2,Tom\n",
            "--name-column",
            {"name": "identifier"},
            ("Ines", "1", None),
        ),
        (
            "Nom,id,Équipe\nInes Lund,1,A\nTom Okoye,2,A\n",
            "--name-column",
            {"name": "Nom"},
            ("Ines Lund", "1", None),
        ),
        ("name,Matrikel\nInes,1\n", "--id-column", {"id": "matrikel"}, ("Ines", "1", None)),
        ("name,Matrikel\nInes,1\n", "--id-column", {"id": "none"}, ("Ines", None, None)),
        (TUTORIALS, "--team-column", {"team": "none"}, ("s0", "0", None)),
        (TUTORIALS, "--team-column", {"team": "Groups"}, ("s0", "0", "Monday")),
        ("name,id,Do you have a team?\nInes,1,Yes\n", "--team-column", {"team": "none"}, ("Ines", "1", None)),
    ],
)
def test_a_doubtful_column_is_named_by_the_host(text, flag, columns, first):
    reasons = {
        "--name-column": "unclear_names",
        "--id-column": "unclear_ids",
        "--team-column": "unclear_teams",
    }
    with refused_for(reasons[flag], InvalidFile, naming=flag):
        read(text)
    assert read(text, **columns)[0] == first


@pytest.fixture
def course(server, tmp_path):
    slug = server.create()

    def load(text, **options):
        (tmp_path / "roster.csv").write_text(text)
        return server.admin.import_roster(slug, tmp_path / "roster.csv", **options)

    return slug, load


def test_namesakes_get_a_team_each_whose_name_holds_no_id(course):
    _, load = course
    assert [(each.name, each.roster_id) for each in load("name,id\nInes Lund,71\nInes Lund,72\n")] == [
        ("Ines Lund", "71"),
        ("Ines Lund (2)", "72"),
    ]
    assert [each.name for each in load("name,id\nInes Lund,73\n")] == ["Ines Lund (3)"]


def test_an_updated_list_adds_the_newcomers_and_reissues_nothing(server, course):
    slug, load = course
    first = load("name,id,team\nInes Lund,1,Oak\nTom Okoye,2,oak\nPia Voss,3,Elm\nPia Voss,3,Ash\n")
    assert [each.name for each in first] == ["Oak", "Oak", "Ash"]
    server.admin.rename_team(slug, first[0].id, "Acorn")
    second = load('name,id,team\n"Lund, Ines",1,Oak\nRaj Dev,4,Oak\nPia Voss,3,Ash\n')
    assert [(each.member, each.name) for each in second] == [("Raj Dev", "Acorn")]
    assert [server.client(each.token).team(slug).name for each in first] == ["Acorn", "Acorn", "Ash"]
    assert load("name\nTom Okoye\n") == []


@pytest.mark.parametrize(
    "text", ["name,id\nRaj Dev,1\n", "name,id\nZed Lund,1\n", "name,id\nInes Lund,u1\nTom Okoye,u2\n"]
)
def test_a_second_list_gives_no_id_two_students_and_no_student_two_ids(server, course, text):
    slug, load = course
    load("name,id\nInes Lund,1\nTom Okoye,2\n")
    with pytest.raises(ApiError) as refused:
        load(text)
    assert (refused.value.code, len(server.admin.teams(slug))) == ("id_taken", 2)


@pytest.mark.parametrize("nothing", ["N/A", "-", "none", "No groups", "Default group", "TBD", "?"])
@pytest.mark.parametrize("heading", ["Team", "Group"])
def test_people_who_say_that_they_have_no_team_are_not_one_team(heading, nothing):
    text = f"name,id,{heading}\nInes,99,Nala\n" + "".join(f"s{at},{at},{nothing}\n" for at in range(9))
    entries, notes = read_roster(text.encode(), Columns())
    assert [each.team for each in entries] == ["Nala", *[None] * 9]
    assert repr(nothing) in notes[-1]


def test_punctuation_does_not_divide_a_team(course):
    _, load = course
    first = load("name,id,team\nA,1,Acorn.\nB,2,Acorn\nC,3,1.1\nD,4,11\nE,5,C++\nF,6,C\nG,7,Team 1\n")
    assert [each.name for each in first] == ["Acorn", "Acorn", "1.1", "11", "C++", "C", "Team 1"]
    assert [each.name for each in load("name,id,team\nH,8,team-1\n")] == ["Team 1"]


def test_a_row_for_each_attempt_is_one_person_on_the_hosts_word(server, course, tmp_path):
    slug, load = course
    with pytest.raises(ApiError, match="--id-column none"):
        load("Surname;First name\nLund;Ines\nLund;Ines\nOkoye;Tom\n")
    made = server.admin.import_roster(slug, tmp_path / "roster.csv", id_column="none")
    assert [each.member for each in made] == ["Ines Lund", "Tom Okoye"]


def test_an_id_that_is_written_another_way_is_the_same_person(course):
    _, load = course
    first = load("name,id\nInes Lund,007\nTom Okoye,To@example.org\nTom Okoye,to@example.org\nPia Voss,7\n")
    assert [each.roster_id for each in first] == ["007", "to@example.org", "7"]
    second = load("name,id\nInes Lund,07\nTom Okoye,TO@example.org\nRaj Dev,8\nUna Roy,9\nLev Katz,10\n")
    assert [each.member for each in second] == ["Raj Dev", "Una Roy", "Lev Katz"]


def test_the_host_hears_of_missing_ids_and_of_a_name_under_a_second_id(course):
    _, load = course
    assert "no id for 'Tom Okoye'" in " ".join(load("name,id\nInes Lund,1\nTom Okoye,\n").notes)
    assert "under other ids: 'Ines Lund'" in " ".join(load("name,id\nInes Lund,2\n").notes)


@pytest.mark.parametrize("team", ["Oak", ""])
def test_a_newcomer_does_not_follow_someone_into_the_team_that_they_are_leaving(course, team):
    _, load = course
    load(f"name,id,team\nInes,1,{team}\nTom,2,{team}\n")
    second = load(f"name,id,team\nInes,1,{team}\nTom,2,Elm\nRaj,3,Elm\n")
    assert [(each.member, each.name) for each in second] == [("Raj", "Elm")]
    assert "another team for 'Tom'." in " ".join(second.notes)


def test_a_newcomer_finds_a_team_under_its_first_name(server, course):
    slug, load = course
    [ines] = load("name,id,team\nInes,1,Acorn\n")
    for name in ("Oaks", "Tall oaks"):
        server.admin.rename_team(slug, ines.id, name)
    assert [each.name for each in load("name,id,team\nTom,2,Acorn\n")] == ["Tall oaks"]


@pytest.mark.parametrize(
    ("text", "columns", "address"),
    [
        ("name,Parent email,Email\nInes,p@example.org,i@example.org\n", {}, "i@example.org"),
        ("Student,ID,SIS Login ID\nInes,1,i@example.org\n", {}, "i@example.org"),
        ("name,id,Advisor\nInes,1,a@example.org\n", {}, None),
        ("name,id,Work,Home\nInes,1,w@example.org,h@example.org\n", {}, None),
        ("name,id,Work,Home\nInes,1,w@example.org,h@example.org\n", {"email": "Home"}, "h@example.org"),
        ("name,Email\nInes,i@example.org\n", {"email": "none"}, None),
    ],
)
def test_only_a_students_own_address_is_read(text, columns, address):
    assert read_roster(text.encode(), Columns(**columns)).entries[0].email == address


def test_an_address_is_one_persons(server, course):
    slug, load = course

    def addresses(*cells):
        load(
            "name,id,email\n"
            + "".join(f"{name},{name},{cell}\n" for name, cell in zip("ABC", cells, strict=True))
        )
        return [(each.members[0].email or "-")[0] for each in server.admin.teams(slug)]

    assert addresses("A@example.org", "b@example.org", "c at example") == ["a", "b", "-"]
    assert addresses("b@example.org", "a@example.org", "") == ["b", "a", "-"]
    assert addresses("x@example.org", "b@example.org", "x@example.org") == ["b", "a", "-"]
    assert addresses("", "b@example.org", "a@example.org") == ["b", "a", "-"]


def test_regrouping_shows_the_moves_and_then_makes_them(server, course):
    slug, load = course
    ines, *_ = load("name,id,team\nInes,1,Oak\nTom,2,Oak\nPia,3,Elm\nRaj,4,Fir\nUna,5,Fir\nEd,6,\n")
    server.client(ines.token).submit(slug, model(0))
    second = "name,id,team\nInes,1,Ash\nTom,2,Oak\nPia,3,Ash\nRaj,4,\nEd,6,\nBo,7,Oak\n"

    def grouping():
        return {each.name: [person.name for person in each.members] for each in server.admin.teams(slug)}

    before, preview = grouping(), load(second, regroup=True, dry_run=True)
    assert [(each.member, each.new_team, each.submissions_left) for each in preview.moves] == [
        ("Ines", "Ash", 1),
        ("Pia", "Ash", 0),
        ("Raj", "Raj", 0),
    ]
    assert (preview, grouping()) == ([], before)
    assert load(second, regroup=True).moves == preview.moves
    assert grouping() == {
        "Oak": ["Tom", "Bo"],
        "Fir": ["Una"],
        "Ed": ["Ed"],
        "Ash": ["Ines", "Pia"],
        "Raj": ["Raj"],
    }
    assert server.client(ines.token).team(slug).name == "Ash"
    assert load(second, regroup=True).moves == []
