"""A browser's requests without the browser, for tests that need no rendering."""

import html
import importlib
import pkgutil
import re

import httpx

from trueboard.web import routes


class Visitor(httpx.Client):
    def __init__(self, server):
        headers = {"Accept": "text/html", "Origin": server.url}
        super().__init__(
            base_url=server.url, headers=headers, follow_redirects=True, trust_env=False, timeout=120
        )

    def as_host(self, token):
        assert self.post("/sign-in", data={"token": token}).is_success
        return self

    def as_team(self, slug, token):
        assert self.post(f"/competitions/{slug}/team/sign-in", data={"token": token}).is_success
        return self

    def upload(self, slug, content, **fields):
        return self.post(
            f"/competitions/{slug}/team/submit", data=fields, files={"file": ("file.csv", content)}
        )


def host_of(server):
    return Visitor(server).as_host(server.admin_token)


def page_routes(method):
    """The path of every page's route, so that a new one is tested without being listed."""
    jobs = [
        importlib.import_module(f"{routes.__name__}.{each.name}")
        for each in pkgutil.iter_modules(routes.__path__)
    ]
    return [route.path for job in jobs for route in job.router.routes if method in route.methods]


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def alert(response):
    [text] = re.findall(r'role="alert"[^>]*>(.*?)</p>', response.text, re.DOTALL)
    return response.status_code, words(text)


def value_of(response, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', response.text)[1])


def tokens_in(response):
    return sorted(set(re.findall(r"tb_team_[\w-]{43}", response.text)))
