"""The ways to get a token: Entra ID (TLS), and the identity endpoints that a machine offers itself (plain HTTP)."""

import time
from urllib.parse import parse_qsl

from aiohttp import web

from ..identity import (
    BATCH_AUDIENCE,
    ML_AUDIENCE,
    PUBLIC_ARM_AUDIENCE,
    STORAGE_AUDIENCE,
    SUBSCRIPTION,
    TENANT,
    Principal,
    Token,
)
from ..server import Call, Handler, Routes, Service
from ..wire import Refusal, login_error, reply

ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"

entra = Routes()
machine = Routes()


def _issue(call: Call, principal: Principal, resource: str) -> Token:
    audience = resource.rstrip("/")
    if audience not in (call.cloud.origins["arm"], STORAGE_AUDIENCE, ML_AUDIENCE, BATCH_AUDIENCE):
        message = f"AADSTS500011: The resource principal named {resource} was not found in the tenant named {TENANT}."
        raise login_error(400, "invalid_resource", message)
    call.entry.update(principal=principal.name, audience=audience)
    return call.cloud.directory.issue(principal, audience, call.cloud.settings.token_lifetime)


def _resource_of(scope: str) -> str:
    scopes = [one for one in scope.split() if one not in ("openid", "profile", "offline_access")]
    if len(scopes) != 1 or not scopes[0].endswith("/.default"):
        message = f"AADSTS1002012: The provided value for scope {scope} is not valid. It must end in /.default."
        raise login_error(400, "invalid_scope", message)
    return scopes[0].removesuffix("/.default")


def _check_tenant(tenant: str) -> None:
    if tenant.lower() != TENANT:
        raise login_error(400, "invalid_request", f"AADSTS90002: Tenant '{tenant}' not found.")


@entra.on("GET", r"{tenant}/v2\.0/\.well-known/openid-configuration")
async def describe_tenant(call: Call) -> web.Response:
    _check_tenant(call.parts["tenant"])
    base = f"{call.cloud.origins['login']}/{TENANT}"
    return reply(
        {
            "issuer": f"{base}/v2.0",
            "authorization_endpoint": f"{base}/oauth2/v2.0/authorize",
            "token_endpoint": f"{base}/oauth2/v2.0/token",
        }
    )


@entra.on("POST", r"{tenant}/oauth2/v2\.0/token")
async def client_credentials(call: Call) -> web.Response:
    _check_tenant(call.parts["tenant"])
    form = dict(parse_qsl(call.body.decode(errors="replace")))
    if form.get("grant_type") != "client_credentials":
        raise login_error(400, "unsupported_grant_type", "AADSTS70003: The app requested an unsupported grant type.")
    principal = call.cloud.directory.by_client_id(form.get("client_id", ""))
    if principal is None:
        message = f"AADSTS700016: Application with identifier '{form.get('client_id')}' was not found in the directory."
        raise login_error(400, "unauthorized_client", message)
    if "client_assertion" in form:
        if (
            form["client_assertion"].strip() != principal.assertion
            or form.get("client_assertion_type") != ASSERTION_TYPE
        ):
            message = "AADSTS70021: No matching federated identity record found for presented assertion."
            raise login_error(401, "invalid_client", message)
    elif form.get("client_secret") != principal.secret:
        raise login_error(401, "invalid_client", "AADSTS7000215: Invalid client secret provided.")
    token = _issue(call, principal, _resource_of(form.get("scope", "")))
    lifetime = max(0, int(token.expires - time.time()))
    return reply(
        {"token_type": "Bearer", "expires_in": lifetime, "ext_expires_in": lifetime, "access_token": token.text}
    )


def _managed_token(token: Token, resource: str) -> web.Response:
    return reply(
        {
            "access_token": token.text,
            "client_id": token.principal.client_id,
            "expires_in": str(max(0, int(token.expires - time.time()))),
            "expires_on": str(int(token.expires)),
            "resource": resource,
            "token_type": "Bearer",
        }
    )


@machine.on("GET", "MSI/auth")
async def compute_instance_identity(call: Call) -> web.Response:
    if call.request.headers.get("secret") != call.cloud.directory.msi_secret:
        raise login_error(401, "invalid_request", "The secret header is missing or wrong.")
    principal = call.cloud.directory.by_client_id(call.query("clientid") or "")
    if not call.query("clientid"):
        if not call.cloud.settings.single_sign_on:
            raise login_error(
                400, "invalid_request", "SSO failure, to mitigate it please try to click Jupyter/JupyterLab."
            )
        principal = call.cloud.directory.principals["alice"]
    if principal is None or call.query("api-version") != "2017-09-01":
        raise login_error(400, "invalid_request", "Identity not found: send clientid, with api-version 2017-09-01.")
    resource = call.query("resource") or ""
    # amlhpc names the public cloud whichever one it is in.
    meant = call.cloud.origins["arm"] if resource.rstrip("/") == PUBLIC_ARM_AUDIENCE else resource
    return _managed_token(_issue(call, principal, meant), resource)


@machine.on("POST", "cloud-shell/{secret}/{principal}/oauth2/token")
async def cloud_shell_identity(call: Call) -> web.Response:
    """The real one has no secret, but here other users share loopback."""
    directory = call.cloud.directory
    if call.parts["secret"] != directory.cli_secret or call.request.headers.get("Metadata") != "true":
        raise login_error(400, "invalid_request", "Required metadata header not specified")
    resource = dict(parse_qsl(call.body.decode(errors="replace"))).get("resource", "")
    return _managed_token(_issue(call, directory.principals[call.parts["principal"]], resource), resource)


@machine.on("GET", "metadata/identity/oauth2/token")
async def virtual_machine_identity(call: Call) -> web.Response:
    if call.request.headers.get("Metadata", "").lower() != "true":
        raise login_error(400, "invalid_request", "Required metadata header not specified")
    directory = call.cloud.directory
    client_id = call.query("client_id")
    principal = directory.by_client_id(client_id) if client_id else directory.principals["alice"]
    if principal is None or not call.cloud.settings.vm_identity:
        raise login_error(400, "invalid_request", "Identity not found")
    resource = call.query("resource") or ""
    return _managed_token(_issue(call, principal, resource), resource)


@machine.on("GET", "cli/{principal}")
async def command_line_identity(call: Call) -> web.Response:
    """Serves the stand-in for `az`, in the words that `az account get-access-token` prints."""
    directory = call.cloud.directory
    if call.request.headers.get("secret") != directory.cli_secret:
        raise login_error(401, "invalid_request", "The secret header is missing or wrong.")
    _check_tenant(call.query("tenant") or TENANT)
    scope = call.query("scope")
    resource = _resource_of(scope) if scope else call.query("resource") or call.cloud.origins["arm"]
    token = _issue(call, directory.principals[call.parts["principal"]], resource)
    expires = int(token.expires)
    return reply({"accessToken": token.text, "expires_on": expires, "subscription": SUBSCRIPTION, "tenant": TENANT})


def _answer_from(routes: Routes) -> Handler:
    async def answer(call: Call) -> web.Response:
        handler = routes.find(call)
        return await handler(call) if handler else reply(None, 404)

    return answer


def _error(status: int) -> Refusal:
    return login_error(status, "temporarily_unavailable", "AADSTS90033: A transient error has occurred. Try again.")


LOGIN = Service("login", _answer_from(entra), _error)
IDENTITY = Service("identity", _answer_from(machine), _error)
