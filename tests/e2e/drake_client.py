"""Renders a small simulation with Drake's own client: drake_client.py BASE_URL OUT.npz. It needs Drake's Python."""

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from pydrake import geometry as g  # type: ignore[import-not-found]
from pydrake.math import RigidTransform, RollPitchYaw  # type: ignore[import-not-found]
from pydrake.systems import sensors  # type: ignore[import-not-found]


def main(base_url: str, out: Path) -> None:
    manual = (Path(__file__).resolve().parents[2] / "docs/clients/drake.md").read_text()
    example: dict[str, Any] = {"base_url": base_url, "scene_graph": g.SceneGraph()}
    exec(re.findall(r"```python\n(.*?)```", manual, re.S)[0], example)
    engine = g.MakeRenderEngineGltfClient(example["params"])

    def add(shape: g.Shape, place: list[float], color: list[float], label: int) -> g.GeometryId:
        properties = g.PerceptionProperties()
        properties.AddProperty("phong", "diffuse", g.Rgba(*color))
        properties.AddProperty("label", "id", g.RenderLabel(label))
        name = g.GeometryId.get_new_id()
        engine.RegisterVisual(name, shape, properties, RigidTransform(place))
        return name

    add(g.Box(2, 2, 0.1), [0, 0, -0.05], [0.7, 0.7, 0.7], 1)
    add(g.Sphere(0.2), [-0.4, 0, 0.2], [0.9, 0.1, 0.1], 300)
    add(g.Box(0.3, 0.3, 0.3), [0.4, 0, 0.15], [0.1, 0.2, 0.9], 32000)
    add(g.Mesh(out.with_name("pad.gltf")), [0, 0.5, 0.1], [1, 1, 1], 7)
    add(g.Box(0.2, 0.2, 0.01), [0.4, -0.4, 0.3], [0, 0, 0, 0.2], 9)
    engine.UpdateViewpoint(RigidTransform(RollPitchYaw(np.pi, 0, 0), [0, 0, 2]))

    width, height = 96, 72
    lens = sensors.CameraInfo(width, height, 100, 110, 44, 38)
    core = g.RenderCameraCore("raykiln", lens, g.ClippingRange(0.05, 200), RigidTransform())
    color, depth, label = (
        kind(width, height) for kind in (sensors.ImageRgba8U, sensors.ImageDepth32F, sensors.ImageLabel16I)
    )
    engine.RenderColorImage(g.ColorRenderCamera(core), color)
    engine.RenderDepthImage(g.DepthRenderCamera(core, g.DepthRange(1.65, 10)), depth)
    engine.RenderLabelImage(g.ColorRenderCamera(core), label)
    floats = sensors.ImageDepth32F(width, height)
    engine.RenderDepthImage(g.DepthRenderCamera(core, g.DepthRange(1.65, 100)), floats)
    np.savez(out, floats=floats.data[..., 0], color=color.data, depth=depth.data[..., 0], label=label.data[..., 0])


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
