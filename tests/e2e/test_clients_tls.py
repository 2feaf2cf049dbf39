"""Both clients check the server's certificate."""

import pytest

import raykiln
from e2e import scenes
from e2e.client_tools import Kiln, write
from e2e.test_web import certify, needs_openssl
from harness import Daemon


@needs_openssl
def test_a_certificate_must_be_trusted(device, tmp_path, monkeypatch):
    settings = certify(tmp_path, "lab")
    certificate = str(settings["tls_certificate"])
    write(tmp_path, {"ball.json": scenes.BALL})
    with Daemon(device, settings=settings) as daemon:
        kiln, url, token = Kiln(tmp_path, daemon.client), daemon.client.url, daemon.client.token
        assert "certificate" in kiln.errors(5, "devices")
        with pytest.raises(raykiln.UnreachableError, match="certificate"):
            raykiln.Client(url, token).devices()
        kiln.environment["SSL_CERT_FILE"] = certificate
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        assert kiln.json("render", "ball.json")["state"] == "done"
        assert raykiln.Client(url, token).render(scenes.BALL).shape == (24, 32, 3)
