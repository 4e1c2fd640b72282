"""The service's OpenAPI description."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from textsvm import __version__
from textsvm.web.api.contract import (
    ErrorReply,
    HealthReply,
    Limits,
    ModelReply,
    PredictReply,
    PredictRequest,
)

_SCHEMAS = "#/components/schemas/{model}"
_ACCESS = {
    "401": "The API key is missing or wrong.",
    "403": "There is no API key, and the request came from a web page or under another host name.",
}
_REFUSALS = {
    "400": "The body is not JSON.",
    "408": "The body came too slowly.",
    "413": "The body is too large, or has too many texts.",
    "422": "The request lacks something that the model needs, or has a wrong key or value.",
    "503": "The queue is full. Try again after the seconds in Retry-After.",
}


def describe_service(limits: Limits, *, has_key: bool) -> dict[str, Any]:
    forms = (PredictRequest, PredictReply, ModelReply, HealthReply, ErrorReply)
    _, found = models_json_schema([(form, "validation") for form in forms], ref_template=_SCHEMAS)
    schemas = found["$defs"]
    schemas["PredictRequest"]["properties"]["texts"]["maxItems"] = limits.texts
    predict = _operation("predict", "Label texts", _json(PredictReply), _ACCESS | _REFUSALS)
    predict["requestBody"] = {"required": True, "content": _json(PredictRequest)}
    health = _operation("health", "Whether the service answers", _json(HealthReply), {})
    model = _operation("model", "The model that answers", _json(ModelReply), _ACCESS)
    text = {"text/plain": {"schema": {"type": "string"}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "textsvm", "version": __version__},
        "paths": {
            "/predict": {"post": predict},
            "/model": {"get": model},
            "/health": {"get": health | {"security": []}},
            "/metrics": {"get": _operation("metrics", "Figures for Prometheus", text, _ACCESS)},
        },
        "security": [{"key": []}] if has_key else [],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(
    name: str, summary: str, content: dict[str, Any], refusals: dict[str, str]
) -> dict[str, Any]:
    responses = {"200": {"description": summary, "content": content}}
    for status, reason in refusals.items():
        responses[status] = {"description": reason, "content": _json(ErrorReply)}
    return {"operationId": name, "summary": summary, "responses": responses}


def _json(form: type[BaseModel]) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _SCHEMAS.format(model=form.__name__)}}}
