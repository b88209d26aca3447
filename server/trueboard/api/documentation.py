"""The parts of the OpenAPI document that FastAPI cannot infer, since routes read their own bodies."""

from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel

from trueboard.api.bodies import JsonReader
from trueboard.api.problems import PROBLEM_JSON, ProblemDetails

FILE = {"type": "string", "format": "binary"}
TABLE = {
    "text/csv": {"type": "string"},
    "multipart/form-data": {"type": "object", "required": ["file"], "properties": {"file": FILE}},
}
TOKEN_IS_OPTIONAL: dict[str, Any] = {"security": [{}]}
OR_A_TEAMS_TOKEN: dict[str, Any] = {"security": [{"token": []}]}

_REFERENCE = "#/components/schemas/{model}"
_schemas: dict[str, Any] = {}


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(ref_template=_REFERENCE)
    _schemas.update(schema.pop("$defs", {}), **{model.__name__: schema})
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def request_body(schemas: dict[str, Any], required: bool = True) -> dict[str, Any]:
    return {
        "requestBody": {
            "required": required,
            "content": {kind: {"schema": each} for kind, each in schemas.items()},
        }
    }


def json_request(model: type[BaseModel], required: bool = True) -> dict[str, Any]:
    return request_body({"application/json": schema_of(model)}, required)


def describe_json_bodies(router: APIRouter) -> None:
    for route in router.routes:
        assert isinstance(route, APIRoute)
        for each in route.dependant.dependencies:
            if isinstance(each.call, JsonReader):
                route.openapi_extra = json_request(each.call.model) | (route.openapi_extra or {})


def returns_file(media_type: str) -> dict[str, Any]:
    return {
        "response_class": StreamingResponse,
        "responses": {200: {"content": {media_type: {"schema": FILE}}}},
    }


def refusals() -> dict[int | str, dict[str, Any]]:
    content = {PROBLEM_JSON: {"schema": schema_of(ProblemDetails)}}
    return {
        "4XX": {"description": "Refused, at no cost. `detail` says what to do.", "content": content},
        503: {"description": "Storage is down. Retry after `Retry-After` seconds.", "content": content},
    }


def openapi(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        document = get_openapi(
            title=app.title, version=app.version, description=app.description, routes=app.routes
        )
        document["components"]["schemas"] = _schemas | document["components"]["schemas"]
        for path, methods in document["paths"].items():
            for operation in methods.values():
                # What is open to anyone still takes a token in a private competition.
                if "{slug}" in path and {} in operation.get("security", [{}]):
                    operation["security"] = [{"token": []}, {"admin_token": []}, {}]
        app.openapi_schema = document
    return app.openapi_schema
