"""`/docs`: the OpenAPI document as a page that needs no script."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Response

from trueboard.web.auth import TheVisit

router = APIRouter()

_HOLDERS = {"token": "a team's", "admin_token": "the host's"}


def _who(path: str, operation: dict[str, Any]) -> str:
    wanted = operation.get("security", [])
    holders = " or ".join(dict.fromkeys(_HOLDERS[name] for each in wanted for name in each))
    if {} not in wanted:
        return holders and f"{holders} token"
    return f"{holders} token, {'needed if it is private' if '{slug}' in path else 'if any'}"


@router.get("/docs")
def reference(visit: TheVisit) -> Response:
    document = visit.request.app.openapi()
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups[operation["tags"][0]].append(
                {**operation, "method": method.upper(), "path": path, "who": _who(path, operation)}
            )
    return visit.page(
        "reference.html",
        address=visit.request.base_url,
        info=document["info"],
        groups=dict(
            sorted(groups.items(), key=lambda group: (group[0] != "competitions", group[0] == "operations"))
        ),
        schemas=document["components"]["schemas"],
    )
