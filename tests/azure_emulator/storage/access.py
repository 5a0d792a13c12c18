"""Judges the credentials that Azurite cannot, for clients and for Batch's nodes alike."""

from urllib.parse import parse_qsl

from ..wire import storage_error
from .blobs import Account
from .delegation import PARAMETERS


def check_keys_allowed(account: Account) -> None:
    if not account.allows_keys():
        message = "Key based authentication is not permitted on this storage account."
        raise storage_error(403, "KeyBasedAuthenticationNotPermitted", message)


def admit(account: Account, container: str, blob: str, raw_query: str) -> str:
    """The query to send to Azurite. Raises Refusal.

    A user delegation SAS is exchanged for one of the account's key with the same permissions, which Azurite enforces.
    """
    query = dict(parse_qsl(raw_query))
    if "sig" not in query or raw_query.endswith(account.own_sas):
        return raw_query
    if query["sig"] in account.expired_signatures:
        raise storage_error(403, "AuthenticationFailed", "Signature not valid in the specified time frame.")
    if "skoid" not in query:
        check_keys_allowed(account)
        return raw_query
    scope = blob if query.get("sr") == "b" else None
    account.delegation.verify(query, account.resource(container, scope))
    account.signatures.add(query["sig"])
    others = [part for part in raw_query.split("&") if part and part.partition("=")[0] not in PARAMETERS]
    return "&".join([*others, account.inner_sas(container, scope, query["sp"])])
