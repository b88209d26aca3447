"""The part of `Client` for shared tasks and benchmarks: the competition file, phases, news and the static copy."""

import filecmp
import io
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from trueboard_client import competition_file, keywords, models
from trueboard_client.competition_file import Phase
from trueboard_client.connection import FilePath, as_json, at, given
from trueboard_client.creating import Ask, CreatingCalls, opened
from trueboard_client.errors import ApiError, TrueboardError


class OrganisingCalls(CreatingCalls):
    def create_from(
        self,
        file: FilePath,
        slug: str | None = None,
        solution: FilePath | None = None,
        *,
        data: FilePath | Sequence[FilePath] = (),
        dry_run: bool = False,
        ask: Ask | None = None,
        **settings: Unpack[keywords.Settings],
    ) -> list[models.CreatedCompetition]:
        """Create what a TOML file describes: every phase, or none. The other arguments override the file."""
        overrides = given({"solution": solution, "data": data or None, **settings})
        phases = competition_file.read(Path(file), slug, overrides)
        for phase in phases:
            _require_files(file, phase)
        made: list[models.CreatedCompetition] = []
        for phase in phases:
            own = _following(made[-1], phase.settings, dry_run) if made else phase.settings
            try:
                if dry_run:
                    _require_own_table(phase, phases[: len(made)])
                made.append(
                    self.create_competition(
                        phase.slug, phase.solution, data=phase.data, dry_run=dry_run, ask=ask, **own
                    )
                )
            except BaseException as error:
                for each in () if dry_run else made[::-1]:
                    self._connection.request("DELETE", at(each.slug), repeatable=False)
                if isinstance(error, ApiError) and len(phases) > 1:
                    error.detail = f"In the phase {phase.slug}, so none was created: {error.detail}"
                raise
        return made

    def edit_from(
        self,
        file: FilePath,
        slug: str | None = None,
        *,
        ask: Ask | None = None,
        **changes: Unpack[keywords.Changes],
    ) -> list[models.AppliedSettings]:
        """Bring each phase into line with the file, as far as it can change. The solution is not read."""
        applied = []
        for phase in competition_file.read(Path(file), slug, changes):
            content_type, content = as_json({"slug": phase.slug, **phase.settings})
            sent = {"content": content, "headers": {"Content-Type": content_type}}
            done = models.AppliedSettings(**self._connection.json("PUT", at(phase.slug, "settings"), **sent))
            dropped = phase.settings.get("drop", [])
            data = [
                each
                for each in phase.data
                if each.name not in dropped and self._is_new(done.competition, each)
            ]
            if data and dropped:  # it does not say which file a column is in, and a slip would publish one
                done.not_changed.append("data")
            elif data:
                done.competition = self.add_files(
                    phase.slug, data, keep=phase.settings.get("keep", ()), ask=ask
                )
                done.changed.append("data")
            applied.append(done)
        return applied

    def _is_new(self, competition: models.Competition, path: Path) -> bool:
        sizes = {each.name: each.size for each in competition.files}
        if path.name in sizes and not path.exists():
            return False
        with opened(path) as (name, file):
            if file.seek(0, io.SEEK_END) != sizes.get(name):
                return True
            file.seek(0)
            return file.read() != self._connection.download(at(competition.slug, "files", name))

    def competition_file(self, slug: str, *, phases: bool = False) -> str:
        """Its settings as TOML, for `create_from`. With `phases`, those of its whole series."""
        answer = self._connection.request("GET", at(slug, "competition.toml"), params={"phases": phases})
        return answer.content.decode()

    def phases(self, slug: str) -> list[models.Competition]:
        """The competitions of its series, with itself, oldest first."""
        return [
            models.Competition(**item) for item in self._connection.json("GET", at(slug, "phases"))["items"]
        ]

    def announce(self, slug: str, text: str, *, mail: bool = True) -> models.Announced:
        """Post Markdown to its page, and mail it to the members where the server sends mail."""
        body = {"text": text, "mail": mail}
        return models.Announced(
            **self._connection.json(
                "POST", at(slug, "announcements"), json=body, repeatable=False, timeout=900
            )
        )

    def export_site(self, slug: str, folder: FilePath) -> Path:
        """Write the public boards as static pages, with their CSV and JSON. It gives the path of index.html."""
        packed = self._connection.request("GET", at(slug, "site.zip")).content
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            archive.extractall(folder)
        return Path(folder, "index.html")


def _require_files(file: FilePath, phase: Phase) -> None:
    if phase.solution is None and "synthetic" not in phase.settings:
        raise TrueboardError(
            f'{file}: {phase.slug} needs solution = "…", or synthetic = {{}} for coin-flip labels.'
        )
    for path in (phase.solution, *phase.data):
        if path and not path.exists():
            raise TrueboardError(f"{file}: there is no {path}. Paths start from the file's own folder.")


def _require_own_table(phase: Phase, earlier: list[Phase]) -> None:
    """A dry run stores no earlier phase, so the server cannot see that one has the same table."""
    if phase.solution is None or phase.settings.get("redivide"):
        return
    for each in earlier:
        has_same_labels = all(
            each.settings.get(name) == phase.settings.get(name) for name in ("target", "targets")
        )
        if has_same_labels and each.solution and _is_same(each.solution, phase.solution):
            raise ApiError(
                409,
                "rows_in_use",
                f"The phase {each.slug} hides rows of the same table. Scores in one would give away labels of the "
                "other, so give each phase its own rows.",
            )


def _is_same(one: Path, other: Path) -> bool:
    """Two names for one file or folder, or copies of a file."""
    return one.samefile(other) or filecmp.cmp(one, other, shallow=False)


def _following(earlier: models.CreatedCompetition, settings: dict[str, Any], dry_run: bool) -> dict[str, Any]:
    """A later phase lets in whom the earlier one does, with the same code, unless it says otherwise."""
    settings = dict(settings)
    if "invite_code" not in settings and (earlier.private or not settings.get("private")):
        settings.setdefault("registration", earlier.registration)
    if settings.get("registration") == "invite" and earlier.invite_code:
        settings.setdefault("invite_code", earlier.invite_code)
    if dry_run:  # the earlier one does not exist
        del settings["teams_from"]
    return settings
