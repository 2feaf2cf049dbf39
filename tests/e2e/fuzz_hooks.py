"""Keeps the requests that Schemathesis makes quick, and lets some of them find a job. Wrong values stay wrong."""

import os
from typing import Any

import schemathesis

LIMITS = {"width": 16384, "height": 16384, "samples": 1 << 20, "wait": 86400}
SMALL = {"width": 16, "height": 16, "samples": 2, "wait": 0}


def shrink(values: dict[str, Any]) -> None:
    for key in LIMITS.keys() & values.keys():
        try:
            if SMALL[key] < float(values[key]) <= LIMITS[key] and (key == "wait" or float(values[key]).is_integer()):
                values[key] = type(values[key])(SMALL[key])
        except (TypeError, ValueError, OverflowError):
            continue


@schemathesis.hook
def before_call(context: schemathesis.HookContext, case: "schemathesis.Case[Any]", kwargs: object) -> None:
    query = case.query = dict(case.query or {})
    body: dict[str, Any] = case.body if isinstance(case.body, dict) else {}
    shrink(query)
    shrink(body)
    if case.operation.label in ("POST /v1/render", "POST /v1/jobs"):
        render = body["render"] if isinstance(body.get("render"), dict) else {}
        shrink(render)
        sizes = ["width", "height"] + ["samples"] * ("objects" in body)
        case.query = {key: SMALL[key] for key in sizes if key not in render} | query
    if body.get("drain") is True:
        body["drain"] = False
    named = str((case.path_parameters or {}).get("id"))
    if case.path.startswith("/v1/jobs/") and case.method == "GET" and len(named) == 36 and named[-1] in "02468ace":
        case.path_parameters = {"id": os.environ["RAYKILN_FUZZ_JOB"]}
