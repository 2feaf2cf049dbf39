"""Render with a Raykiln server: dicts and arrays in, arrays out.

    image = raykiln.render({"objects": [{"type": "sphere"}]}, samples=64)

The functions here are the methods of a `Client` that RAYKILN_URL and RAYKILN_TOKEN configure.
"""

from raykiln.client import Client, frames, render, render_frame, scores, submit
from raykiln.errors import (
    AccessError,
    InvalidJobError,
    JobCancelledError,
    JobFailedError,
    LimitError,
    NotFoundError,
    RaykilnError,
    RenderWarning,
    UnreachableError,
)
from raykiln.job import Job
from raykiln.results import Frame, Picture

__all__ = [
    "AccessError",
    "Client",
    "Frame",
    "InvalidJobError",
    "Job",
    "JobCancelledError",
    "JobFailedError",
    "LimitError",
    "NotFoundError",
    "Picture",
    "RaykilnError",
    "RenderWarning",
    "UnreachableError",
    "frames",
    "render",
    "render_frame",
    "scores",
    "submit",
]
