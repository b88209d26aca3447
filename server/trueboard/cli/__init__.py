"""The `trueboard` command. Heavy modules are imported inside the commands that need them, so it starts fast."""

from trueboard.cli import (
    backups,
    boards,
    comparing,
    creating,
    creators,
    datasets,
    demo,
    entries,
    gating,
    hosting,
    hosts,
    planning,
    serving,
    teams,
)
from trueboard.errors import Problem
from trueboard_client import commands

app = commands.new_app(
    "A leaderboard server that cannot be overfitted without anyone knowing. Try `trueboard demo`."
)
for module in (demo, serving, backups, planning, creating, hosting, entries):
    app.add_typer(module.app)
for each in (*commands.APPS, boards.app, comparing.app, gating.app):
    app.add_typer(each)
app.add_typer(teams.app, name="teams")
app.add_typer(hosts.app, name="hosts")
app.add_typer(datasets.app, name="datasets")
app.add_typer(creators.app, name="creators")


def main() -> None:
    commands.run(app, "trueboard", Problem)
