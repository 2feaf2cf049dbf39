"""Prints how soon Raykiln and Mitsuba 3 reach equal noise. docs/development.md gives the method."""

import argparse
import json
import re
import shutil
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import catalogue, equal_noise, peer
from bench.catalogue import Benchmark
from harness import ApiError, Client, Daemon

# Starts the worker, and shows that it works before minutes are spent on Mitsuba.
FIRST_JOB = {
    "render": {"width": 8, "height": 8, "samples": 1},
    "objects": [{"type": "sphere", "center": [0, 0, 0], "radius": 1}],
}
CPU_VARIANTS = ["llvm_ad_rgb", "scalar_rgb"]
GPU_VARIANTS = ["cuda_ad_rgb"]
COVER_NOISE = 5.5e-4  # What 256 independent samples give.
COVER_GOAL_MS = 45


@dataclass(frozen=True)
class Row:
    scene: str
    size: str
    mitsuba: peer.Result
    raykiln: equal_noise.Result
    ratio: float

    def ratio_to_better(self) -> float:
        return min(self.mitsuba.seconds, catalogue.ENTRIES[self.scene].recorded_seconds) / self.raykiln.seconds


COLUMNS: dict[str, Callable[[Row], str]] = {
    "Scene": lambda row: row.scene,
    "Size": lambda row: row.size,
    "Variant": lambda row: row.mitsuba.variant,
    "Mitsuba s": lambda row: f"{row.mitsuba.seconds:.3f}",
    "Its noise": lambda row: f"{row.mitsuba.noise:.3e}",
    "Raykiln s": lambda row: f"{row.raykiln.seconds:.3f}",
    "Noise": lambda row: f"{row.raykiln.noise:.3e}",
    "Samples": lambda row: str(row.raykiln.samples),
    "Sooner by": lambda row: f"{row.ratio:.1f}x",
    "Render s": lambda row: f"{row.raykiln.render_seconds:.3f}",
    "M samples/s": lambda row: f"{row.raykiln.million_samples_per_second:.1f}",
    "Longest launch ms": lambda row: f"{row.raykiln.longest_launch_ms:.1f}",
    "Reference": lambda row: "agrees" if row.raykiln.agrees else "DIFFERS",
}
RECORDED_COLUMNS: dict[str, Callable[[Row], str]] = {
    "Recorded s": lambda row: f"{catalogue.ENTRIES[row.scene].recorded_seconds:.3f}",
    "Sooner than the better": lambda row: f"{row.ratio_to_better():.1f}x",
}


def comma_list(text: str) -> list[str]:
    return text.split(",")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, default=catalogue.SAMPLES, help="has skull and staircase")
    add("--scenes", type=comma_list, metavar="A,B", help="by default all that are found")
    add("--device", default="cuda:0" if shutil.which("nvidia-smi") else "cpu", help="default: %(default)s")
    add("--recorded", action="store_true", help="use Mitsuba's recorded H100 figures in place of running it")
    add("--against", type=Path, metavar="FILE", help="use Mitsuba's figures from an earlier run's --json")
    add("--variants", type=comma_list, metavar="A,B", help="Mitsuba's, of which the fastest counts for each scene")
    add("--together", type=int, default=1, metavar="N", help="let Mitsuba warm up N scenes at once, given the memory")
    add("--limit", type=float, default=300, metavar="SECONDS", help="for each of Mitsuba's renders (%(default)s)")
    add("--png", type=Path, metavar="FOLDER", help="save Raykiln's pictures")
    add("--json", type=Path, metavar="FILE", help="save every figure")
    options = parser.parse_args()
    if unknown := set(options.scenes or ()) - catalogue.ENTRIES.keys():
        parser.error(f"no scene is named {', '.join(sorted(unknown))}; choose from {', '.join(catalogue.ENTRIES)}")
    if not re.fullmatch(r"cpu|cuda:\d+", options.device):
        parser.error("--device must be cpu or one GPU, such as cuda:0")
    if options.together < 1:
        parser.error("--together must be at least 1")
    if options.recorded and options.against:
        parser.error("give either --recorded or --against")
    return options


def find_scenes(options: argparse.Namespace) -> list[Benchmark]:
    quarter_size = options.device == "cpu" and not options.recorded
    found = {name: catalogue.find(name, options.folder) for name in options.scenes or catalogue.ENTRIES}
    if missing := [name for name, scene in found.items() if not scene]:
        print(f"Not found: {', '.join(missing)}. Give the folder that holds them.", file=sys.stderr)
        if options.scenes:
            sys.exit(1)
    return [scene.at_quarter_size() if quarter_size else scene for scene in found.values() if scene]


def measure_mitsuba(scenes: Sequence[Benchmark], options: argparse.Namespace) -> dict[str, peer.Result]:
    if options.recorded:
        return {
            name: peer.Result(catalogue.RECORDED_PEER, "cuda_rgb", entry.recorded_seconds, entry.recorded_noise)
            for name, entry in catalogue.ENTRIES.items()
        }
    if options.against:
        return read_mitsuba(options.against, scenes)
    gpu = None if options.device == "cpu" else int(options.device.split(":")[-1])
    fastest: dict[str, peer.Result] = {}
    for variant in options.variants or (CPU_VARIANTS if gpu is None else GPU_VARIANTS):
        settings = peer.Settings(variant, gpu, options.limit)
        for first in range(0, len(scenes), options.together):
            for name, result in peer.measure_together(scenes[first : first + options.together], settings).items():
                print(
                    f"{name}: Mitsuba's {variant} {result.seconds:.3f} s, noise {result.noise:.3e}; the whole call "
                    f"{result.call_seconds:.3f} s, with {result.processor_seconds:.3f} s of processor time",
                    file=sys.stderr,
                )
                fastest[name] = min(fastest.get(name, result), result, key=lambda each: each.seconds)
    return fastest


def read_mitsuba(path: Path, scenes: Sequence[Benchmark]) -> dict[str, peer.Result]:
    saved = {(row["scene"], row["size"]): row["mitsuba"] for row in json.loads(path.read_bytes())["rows"]}
    if missing := [
        f"{scene.name} at {size_of(scene)}" for scene in scenes if (scene.name, size_of(scene)) not in saved
    ]:
        sys.exit(f"{path} has no figures for {', '.join(missing)}")
    source = f"Mitsuba as saved in {path}, not run here"
    return {scene.name: peer.Result(**saved[scene.name, size_of(scene)] | {"source": source}) for scene in scenes}


def size_of(scene: Benchmark) -> str:
    return f"{scene.width}x{scene.height}"


def measure_raykiln(client: Client, scene: Benchmark, mitsuba: peer.Result, png_folder: Path | None) -> Row:
    result = equal_noise.measure(client, scene, mitsuba.noise)
    print(f"{scene.name}: Raykiln {result.seconds:.3f} s, {result.samples} samples, {result.verdict}", file=sys.stderr)
    if png_folder:
        png_folder.mkdir(parents=True, exist_ok=True)
        picture = client.get(f"/v1/jobs/{result.job_id}/image.png").expect(200)
        (png_folder / f"{scene.name}.png").write_bytes(picture.body)
    return Row(scene.name, size_of(scene), mitsuba, result, mitsuba.seconds / result.seconds)


def print_table(rows: Sequence[Row], model: str) -> None:
    has_record = catalogue.RECORDED_CARD in model and rows[0].mitsuba.source != catalogue.RECORDED_PEER
    columns = COLUMNS | RECORDED_COLUMNS if has_record else COLUMNS
    lines = [list(columns), *([cell(row) for cell in columns.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\nTime to equal noise: Raykiln on {model}, against {rows[0].mitsuba.source}.\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    print(f"\nGeometric mean: {statistics.geometric_mean(row.ratio for row in rows):.1f}x")
    if has_record:
        better = statistics.geometric_mean(row.ratio_to_better() for row in rows)
        print(f"Against the better of that and the recorded time: {better:.1f}x")


def measure_cover_goal(client: Client, cover: Benchmark) -> equal_noise.Result:
    result = equal_noise.measure(client, cover, COVER_NOISE)
    print(
        f"cover reaches noise {COVER_NOISE:.1e} in {result.seconds * 1e3:.1f} ms, with {result.samples} samples "
        f"({result.verdict}). The goal on an {catalogue.RECORDED_CARD} is {COVER_GOAL_MS} ms."
    )
    return result


def main() -> bool:
    """Returns whether every scene was measured and agrees with its reference."""
    options = parse_options()
    scenes = find_scenes(options)
    rows = []
    with Daemon(devices=options.device) as daemon:
        daemon.client.render(FIRST_JOB)
        mitsuba = measure_mitsuba(scenes, options)
        for scene in (scene for scene in scenes if scene.name in mitsuba):
            try:
                rows.append(measure_raykiln(daemon.client, scene, mitsuba[scene.name], options.png))
            except (ApiError, ValueError, OSError) as error:
                print(f"{scene.name}: Raykiln failed: {error}\n{daemon.log()[-2000:]}", file=sys.stderr)
        model = daemon.client.devices()[0]["model"]
        if rows:
            print_table(rows, model)
        figures = {"device": model, "rows": list(map(asdict, rows))}
        if options.device != "cpu" and any(row.scene == "cover" for row in rows):
            cover = next(scene for scene in scenes if scene.name == "cover")
            figures["cover_goal"] = asdict(measure_cover_goal(daemon.client, cover))
        if options.json:
            options.json.write_text(json.dumps(figures, indent=2) + "\n")
    return sum(row.raykiln.agrees for row in rows) == len(scenes)


if __name__ == "__main__":
    sys.exit(not main())
