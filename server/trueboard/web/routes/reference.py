"""`/docs`: the OpenAPI document as a page that needs no script."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Response

from trueboard.web.visits import TheVisit

router = APIRouter()


@router.get("/docs")
def reference(visit: TheVisit) -> Response:
    document = visit.request.app.openapi()
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups[operation["tags"][0]].append({**operation, "method": method.upper(), "path": path})
    return visit.page(
        "reference.html",
        info=document["info"],
        groups=dict(
            sorted(groups.items(), key=lambda group: (group[0] != "competitions", group[0] == "operations"))
        ),
        schemas=document["components"]["schemas"],
    )
