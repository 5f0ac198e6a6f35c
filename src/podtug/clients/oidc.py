"""The `oidc` auth-provider: an id-token, and the refresh token that renews it.

The official package would renew it without checking the issuer's certificate, with no time limit, and only for a
client that has a secret.
"""

import base64
import math
import threading
import time
from typing import TypeVar
from urllib.parse import quote_plus, urlsplit

import msgspec
from msgspec import Struct

from podtug.clients.entries import Oidc, User
from podtug.clients.errors import KubeconfigError
from podtug.clients.kubeconfig import Entry, reread, save_provider_settings
from podtug.clients.proxies import environment_proxy
from podtug.clients.tls import file_or_data, trusting

T = TypeVar("T")

_MARGIN = 10  # seconds before its end at which a token counts as expired
_RENEWING = threading.Lock()  # a refresh token may work only once, and a fleet's contexts may share it


class _Claims(Struct):
    exp: float = math.inf


class _Issuer(Struct):
    token_endpoint: str


class _Grant(Struct):
    id_token: str
    refresh_token: str | None = None


def id_token(user: Entry, timeout: float) -> tuple[str, float]:
    """The token, and when it expires."""
    with _RENEWING:
        settings = _settings(reread(user)) or _settings(user) or Oidc()
        if settings.id_token and (expires := _expiry(settings.id_token, user)) > time.time():
            return settings.id_token, expires
        if not (settings.refresh_token and settings.idp_issuer_url and settings.client_id):
            raise KubeconfigError(
                f"The {user} has no id-token that is still valid, and it takes a refresh-token, an idp-issuer-url "
                "and a client-id to renew one; log in again"
            )
        grant = _renew(settings, user, timeout)
        successor = grant.refresh_token or settings.refresh_token
        try:
            save_provider_settings(user, {"id-token": grant.id_token, "refresh-token": successor})
        except KubeconfigError:
            if successor != settings.refresh_token:  # or else a read-only file has lost nothing
                raise
        return grant.id_token, _expiry(grant.id_token, user)


def _settings(user: Entry) -> Oidc | None:
    provider = user.read(User).auth_provider
    given = {key: each for key, each in ((provider and provider.config) or {}).items() if each}
    return user._replace(fields=given).read(Oidc) if given else None


def _expiry(token: str, user: Entry) -> float:
    try:
        _, payload, _ = token.split(".")
        return msgspec.json.decode(base64.urlsafe_b64decode(payload + "=="), type=_Claims).exp - _MARGIN
    except (msgspec.DecodeError, ValueError):
        raise KubeconfigError(f"The id-token of {user} is not a JSON Web Token") from None


def _renew(settings: Oidc, user: Entry, timeout: float) -> _Grant:
    import httpx

    where = (settings.idp_certificate_authority, settings.idp_certificate_authority_data)
    trust = trusting(file_or_data(user, "idp-certificate-authority", *where), user)

    def failure(why: str) -> KubeconfigError:
        return KubeconfigError(f"Cannot renew the id-token of {user}: {why}")

    def send(url: str, form: dict[str, str] | None = None, login: tuple[str, str] | None = None) -> httpx.Response:
        if not url.lower().startswith("https://"):
            raise failure("its issuer is not on HTTPS")
        with httpx.Client(verify=trust, proxy=environment_proxy(urlsplit(url)), trust_env=False) as client:
            return client.request("POST" if form else "GET", url, data=form, auth=login, timeout=timeout)

    def decode(reply: httpx.Response, type_: type[T], what: str) -> T:
        try:
            return msgspec.json.decode(reply.content, type=type_)
        except (msgspec.DecodeError, ValueError):
            raise failure(f"{reply.url.host} answered {reply.status_code}, with no {what}") from None

    try:
        reply = send(f"{settings.idp_issuer_url.rstrip('/')}/.well-known/openid-configuration")
        endpoint = decode(reply, _Issuer, "token endpoint").token_endpoint
        form = {"grant_type": "refresh_token", "refresh_token": settings.refresh_token}
        reply = send(endpoint, form, (quote_plus(settings.client_id), quote_plus(settings.client_secret)))
        if reply.is_client_error:  # some issuers take the client only in the form
            secret = {"client_secret": settings.client_secret} if settings.client_secret else {}
            reply = send(endpoint, form | {"client_id": settings.client_id} | secret)
    except httpx.TimeoutException:
        raise failure(f"its issuer gave no answer in {timeout:g} s") from None
    except httpx.ConnectError as error:
        raise failure(f"its issuer cannot be reached ({error})") from None
    except httpx.HTTPError:
        raise failure("the connection to its issuer broke") from None
    except (httpx.InvalidURL, ImportError, ValueError):
        raise failure("the URL of its issuer, or of the proxy, is of no use") from None
    if reply.status_code in (400, 401):
        raise failure(f"{reply.url.host} does not accept the refresh-token or the client; log in again")
    return decode(reply, _Grant, "id_token")
