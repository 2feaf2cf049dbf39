"""Every route, tried by those who may not use it. The routes come from /openapi.json, which the daemon makes from its
table, so a new one is tried without being named here."""

import json
import uuid
from dataclasses import dataclass, replace

import pytest

from e2e import scenes
from e2e.checks import JOB_ROUTES, anonymous, problem, put_asset
from harness import Client, Daemon, wait_for

PUBLIC = {"/", "/web/{id}", "/healthz", "/openapi.json", "/schema.json"}
UNKNOWN = {"jobs": str(uuid.UUID(int=1)), "assets": "0" * 64, "tokens": "999999"}
BODIES = {"/v1/jobs/{id}": {"expires_in": 1}, "/v1/devices/{id}": {"drain": True}, "/v1/tokens": {"user": "ada"}}


@dataclass
class Route:
    method: str
    path: str

    @property
    def collection(self):
        return self.path.split("/")[2] if "{id}" in self.path else None

    def call(self, client, ids, query=""):
        """With a body that would be accepted. Drake's route takes its token in the path."""
        ids = {**ids, "devices": "cpu", "drake": client.token or "none", None: ""}
        body = None if self.method in ("GET", "HEAD") else json.dumps(BODIES.get(self.path, scenes.BALL)).encode()
        return client.request(self.method, self.path.format(id=ids[self.collection]) + query, body)


@dataclass
class Owner:
    client: Client
    ids: dict

    def belongings(self):
        jobs = [(job["id"], job["state"], job["expires"]) for job in self.client.get("/v1/jobs").json()["jobs"]]
        return jobs, self.client.get("/v1/assets").json(), self.client.get("/v1/tokens").json()


@pytest.fixture(scope="module")
def admin():
    with Daemon(settings={"link_lifetime": "1 s"}) as daemon:
        yield daemon.client


@pytest.fixture(scope="module")
def routes(admin):
    paths = admin.get("/openapi.json").json()["paths"]
    methods = {path: item.keys() - {"parameters"} for path, item in paths.items() if path not in PUBLIC}
    return [Route(method.upper(), path) for path in methods for method in sorted(methods[path])]


@pytest.fixture(scope="module")
def owner(admin):
    """Has one of each thing that a path can name. Nothing that the tests try may change them."""
    ada = admin.issue(user="ada")
    job = ada.wait(ada.submit(scenes.BALL))
    token = ada.get("/v1/tokens").json()["tokens"][0]
    made = Owner(ada, {"jobs": job["id"], "assets": put_asset(ada, scenes.ply()), "tokens": token["id"]})
    before = made.belongings()
    yield made
    assert made.belongings() == before
    assert not admin.devices()[0]["drain"]


def link_query(client, job_id):
    return "?" + client.job(job_id)["links"]["image"].split("?")[1]


def check_all_refuse(routes, client, ids, query=""):
    for route in routes:
        reply = route.call(client, ids, query)
        assert reply.status == 401, route
        assert reply.headers["WWW-Authenticate"].startswith("Bearer")
        problem(reply, 401)
        if route.method == "GET":
            assert replace(route, method="HEAD").call(client, ids, query).status == 401, route


def test_without_the_right_token(routes, owner):
    token = owner.client.token
    for wrong in (None, "wrong", token[:-1], token + "0"):
        check_all_refuse(routes, replace(owner.client, token=wrong), owner.ids)


def test_with_a_revoked_token_or_its_visitor_or_its_link(admin, routes, owner):
    second = admin.issue(user="ada")
    token_id = second.get("/v1/tokens").json()["tokens"][-1]["id"]
    visitor, query = second.issue(scope="render"), link_query(second, owner.ids["jobs"])
    admin.request("DELETE", f"/v1/tokens/{token_id}").expect(204)
    check_all_refuse(routes, anonymous(admin), owner.ids, query)
    for client in second, visitor:
        check_all_refuse(routes, client, owner.ids)


def test_with_an_expired_link_or_token(admin, routes, owner):
    query = link_query(owner.client, owner.ids["jobs"])
    brief = admin.issue(user="deputy", scope="admin", expires_in=1)
    wait_for(lambda: anonymous(admin).get(f"/v1/jobs/{owner.ids['jobs']}{query}").status == 401, "the link to expire")
    wait_for(lambda: brief.get("/v1/me").status == 401, "the token to expire")
    check_all_refuse(routes, anonymous(admin), owner.ids, query)
    check_all_refuse(routes, brief, owner.ids)


@pytest.mark.parametrize("scope", ["user", "render"])
def test_with_another_users_token(admin, routes, owner, scope):
    bob = admin.issue(user=f"bob-{scope}")
    stranger = bob if scope == "user" else bob.issue(scope=scope)
    for route in routes:
        if route.path == "/v1/events":  # It never ends, and test_events.py follows it.
            continue
        reply = route.call(stranger, owner.ids)
        if route.collection in UNKNOWN:
            unknown = route.call(stranger, UNKNOWN)
            assert reply.status == unknown.status in (403, 404, 422), route
            assert reply.body.replace(owner.ids["assets"].encode(), UNKNOWN["assets"].encode()) == unknown.body, route
        elif route.path in ("/v1/users", "/metrics") or (route.path in BODIES and route.method != "GET"):
            assert reply.status == 403, route
        else:
            assert not any(
                secret.encode() in reply.body for secret in ('"ada"', owner.ids["jobs"], owner.ids["assets"])
            ), route


def test_other_tests_know_every_route_of_a_job(routes):
    of_jobs = {
        (route.method, route.path.removeprefix("/v1/jobs/{id}")) for route in routes if route.collection == "jobs"
    }
    assert of_jobs == {(method, rest.split("?")[0]) for method, rest in JOB_ROUTES}
