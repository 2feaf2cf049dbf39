"""A name in a job, a model or an archive reaches only the job's own files, on the server and in the clients."""

import io
import stat
import tarfile
import zipfile
from urllib.parse import quote

import pytest

import raykiln
from e2e import client_tools as tools
from e2e import scenes
from e2e.checks import problem, put_asset
from harness import Scene

SECRET = tools.RED + b"SECRET"


@pytest.fixture
def outside(tmp_path, bob):
    """Names for an image that would render: on this disk, on a web server of the test's, and among another's assets."""
    tools.write(tmp_path, {"private/a.png": SECRET})
    path = str(tmp_path / "private/a.png")
    climb = "../" * 20 + path[1:]
    with tools.stand_in(lambda _: (200, SECRET)) as (url, requests):
        yield [
            *(path, climb, "../private/a.png", climb.replace("/", "\\"), f"file://{path}", f"file:{path}"),
            *(quote(name, safe="").replace(".", "%2e") for name in (path, climb, "../private/a.png")),
            *(f"{path}%00.png", f"{path}\0.png", f"{url}/a.png", f"sha256:{put_asset(bob, SECRET)}"),
        ]
        assert requests == []


def models_naming(image):
    """The files of each kind of model whose texture has this name. The first is the model."""
    yield {"a.gltf": tools.gltf(None, image)}
    yield {"a.obj": "mtllib a.mtl\n" + tools.OBJ, "a.mtl": f"newmtl paint\nmap_Kd {image}\n"}
    yield {"a.ply": tools.RED_MODELS["ply"]["a.ply"].replace("scan 1.png", image)}


def render(client, files):
    """The picture, or None if the job is refused for its files."""
    contents = {name: tools.as_bytes(each) for name, each in files.items()}
    reply = client.post("/v1/render", Scene(scenes.of(scenes.mesh_file(next(iter(files)))), contents), format="npy")
    return reply.pixels() if reply.status != 422 else None


def test_the_server_follows_no_name_out_of_the_job(ada, outside):
    assert all(tools.is_red(render(ada, files | {"a.png": SECRET})) for files in models_naming("a.png"))
    for name in outside:
        problem(ada.post("/v1/render", scenes.of(environment={"image": name})), 400 if "\0" in name else 422)
        for files in models_naming(name):
            picture = render(ada, files)
            assert picture is None or not tools.is_red(picture), (name, *files)


def test_the_clients_follow_no_name_out_of_the_models_folder(tmp_path, ada, outside):
    model = tools.gltf(None, "")
    model["images"] = [{"uri": name} for name in outside if "\0" not in name]
    model["textures"] = [{"source": i} for i in range(len(model["images"]))]
    model["materials"] = [{"emissiveTexture": {"index": i}} for i in range(len(model["images"]))]
    library = "".join(f"newmtl paint{i}\nmap_Kd {name}\n" for i, name in enumerate(outside))
    tools.write(tmp_path / "m", {"a.gltf": model, "a.obj": "mtllib a.mtl\n" + tools.OBJ, "a.mtl": library})
    with tools.recorded(ada) as (client, sent):
        for name in ("m/a.gltf", "m/a.obj"):
            assert "which is not sent" in tools.Kiln(tmp_path, client).errors(0, "submit", name, *tools.SMALL)
            with pytest.warns(raykiln.RenderWarning, match="which is not sent"):
                raykiln.Client(client.url, client.token).submit(tmp_path / name, **scenes.SMALL)
        assert b"newmtl" in sent
        assert b"SECRET" not in sent


def test_a_models_name_for_a_file_cannot_add_a_part_to_a_clients_form(tmp_path, ada):
    tools.write(tmp_path, {"a.gltf": tools.gltf(None, quote('x"\r\nForged: 1\r\n\r\n/a.png')), "a.png": tools.RED})
    with tools.recorded(ada) as (client, sent):
        tools.Kiln(tmp_path, client)("submit", "a.gltf", *tools.SMALL)
        raykiln.Client(client.url, client.token).submit(tmp_path / "a.gltf", **scenes.SMALL)
        assert sent.count(b"Forged") >= 2
        assert b"\nForged" not in sent


def tar_of(entries):
    """Each is a name, the kind of entry, and its contents or target."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, kind, value in entries:
            entry = tarfile.TarInfo(name)
            entry.type = kind
            entry.size, entry.linkname = (len(value), "") if kind == tarfile.REGTYPE else (0, str(value))
            archive.addfile(entry, io.BytesIO(value) if entry.size else None)
    return data.getvalue()


def test_an_archive_neither_reads_nor_writes_through_links_and_paths(tmp_path, client):
    tools.write(tmp_path, {"a.png": SECRET})
    model = tools.as_bytes(tools.gltf(None, "link/a.png"))
    escapes = (f"{tmp_path}/b.txt", "../" * 20 + f"{tmp_path}/c.txt", "link/d.txt")
    files = [("a.gltf", tarfile.REGTYPE, model), *((name, tarfile.REGTYPE, b"text") for name in escapes)]
    archives = [
        tar_of([link, *files])
        for link in [
            ("link", tarfile.SYMTYPE, tmp_path),
            ("link/a.png", tarfile.SYMTYPE, tmp_path / "a.png"),
            ("link/a.png", tarfile.LNKTYPE, tmp_path / "a.png"),
        ]
    ]
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        link = zipfile.ZipInfo("link/a.png")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(link, str(tmp_path / "a.png"))
        for name, _, contents in files:
            archive.writestr(name, contents)
    for body in *archives, data.getvalue():
        problem(client.post("/v1/render", body, **scenes.SMALL), 422, "a.png", "not sent")
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_text_that_looks_like_sql_is_kept_and_matches_nothing_else(client, ada):
    text = "x' OR '1'='1'; DROP TABLE jobs; -- %_\"\\"
    body = tools.as_bytes({**scenes.BALL, "name": text, "metadata": text})
    first, again = (ada.request("POST", "/v1/jobs", body, {"Idempotency-Key": text}).json() for _ in range(2))
    assert first["id"] == again["id"] != ada.request("POST", "/v1/jobs", body, {"Idempotency-Key": "%"}).json()["id"]
    ada.wait(first["id"])
    assert {(job["name"], job["metadata"]) for job in ada.get("/v1/jobs").json()["jobs"]} == {(text, text)}
    for owner in text, "%":
        assert client.get("/v1/jobs", owner=owner).json()["jobs"] == []
    archive = ada.get(f"/v1/jobs/{first['id']}/archive.zip").expect(200)
    assert "DROP" not in str(archive.headers) + "".join(zipfile.ZipFile(io.BytesIO(archive.body)).namelist())
