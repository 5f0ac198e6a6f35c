"""The oidc auth-provider, against an issuer on loopback."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest
import yaml

from podtug.clients import connect
from podtug.clients.errors import KubeconfigError
from tests.clients.configs import kubeconfig_of, write
from tests.clients.servers import SILENCE

REFRESH, SECRET = "private-refresh-token", "private-client-secret"


def jwt(expires):
    return f"e30.{base64.urlsafe_b64encode(json.dumps({'exp': expires}).encode()).decode().rstrip('=')}.c2ln"


OLD, NEW = jwt(1), jwt(9_999_999_999)


class Login:
    def __init__(self, scripted, folder, *grants, **changed):
        self.api, self.issuer = scripted((200, {}, {"gitVersion": "v1"})), scripted()
        self.issuer.answers = [(200, {}, {"token_endpoint": f"{self.issuer.url}/token"}), *grants]
        settings = {"id-token": OLD, "refresh-token": REFRESH, "client-id": "kubectl", "client-secret": SECRET}
        settings |= {"idp-issuer-url": f"{self.issuer.url}/", "idp-certificate-authority": self.issuer.authority}
        settings |= {name.replace("_", "-"): each for name, each in changed.items()}
        user = {"auth-provider": {"name": "oidc", "config": settings}}
        self.file = write(folder / "config", kubeconfig_of(self.api, user=user))

    def token_sent(self, path=None, **options):
        connect(path or self.file, **options).version()
        return self.api.sent[-1].headers["Authorization"].removeprefix("Bearer ")

    def saved(self):
        settings = yaml.safe_load(self.file.read_text())["users"][0]["user"]["auth-provider"]["config"]
        return settings["id-token"], settings["refresh-token"]


def test_a_valid_token_is_used_as_it_is(scripted, tmp_path):
    login = Login(scripted, tmp_path, id_token=NEW)
    assert (login.token_sent(), login.issuer.sent) == (NEW, [])


def test_a_fleet_renews_a_token_once_and_keeps_the_successor(scripted, tmp_path):
    login = Login(scripted, tmp_path, (200, {}, {"id_token": NEW, "refresh_token": "successor"}))
    login.file.chmod(0o640)
    (link := tmp_path / "link").symlink_to(login.file)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(login.token_sent, [link] * 4)) == {NEW}
    assert [each.path for each in login.issuer.sent] == ["/.well-known/openid-configuration", "/token"]
    assert login.saved() == (NEW, "successor")
    assert (login.file.stat().st_mode & 0o777, sorted(tmp_path.iterdir())) == (0o640, [login.file, link])


def test_a_public_client_with_only_a_lasting_refresh_token(scripted, tmp_path):
    grants = [(401, {}, {"error": "invalid_client"}), (200, {}, {"id_token": NEW})]
    login = Login(scripted, tmp_path, *grants, id_token=None, client_secret=None)
    assert (login.token_sent(), login.saved()) == (NEW, (NEW, REFRESH))
    form = dict(parse_qsl(login.issuer.sent[-1].body))
    assert form == {"grant_type": "refresh_token", "refresh_token": REFRESH, "client_id": "kubectl"}


@pytest.mark.parametrize(
    ("grant", "changed", "cause"),
    [
        ((400, {}, {"error_description": f"{REFRESH} is spent"}), {}, "does not accept the refresh-token.*log in"),
        ((200, {}, {"access_token": REFRESH}), {}, "with no id_token"),
        (SILENCE, {}, "no answer in 0.5 s"),
        (SILENCE, {"idp_certificate_authority": None}, "certificate verify failed"),
        (SILENCE, {"idp_issuer_url": "http://127.0.0.1:1"}, "not on HTTPS"),
        (SILENCE, {"id_token": REFRESH}, "not a JSON Web Token"),
        (SILENCE, {"refresh_token": None}, "log in again"),
    ],
)
def test_a_failed_renewal_is_named_and_loses_and_leaks_nothing(scripted, tmp_path, grant, changed, cause):
    login = Login(scripted, tmp_path, grant, **changed)
    before = login.file.read_bytes()
    with pytest.raises(KubeconfigError, match=cause) as caught:
        login.token_sent(timeout=0.5 if "no answer" in cause else 60)
    assert "private" not in str(caught.value).replace(str(tmp_path), "")
    assert (login.file.read_bytes(), login.api.sent) == (before, [])
