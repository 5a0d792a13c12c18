"""A stand-in for the Azure CLI, as a script: az.py URL SECRET PRINCIPAL ARGUMENTS..."""

import argparse
import json
import sys
from datetime import datetime
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener


def main(url: str, secret: str, principal: str, *arguments: str) -> None:
    parser = argparse.ArgumentParser(prog="az")
    parser.add_argument("group", choices=["account"])
    parser.add_argument("command", choices=["get-access-token", "show"])
    parser.add_argument("--output", "-o", choices=["json"])
    for name in "scope", "resource", "tenant", "subscription":
        parser.add_argument(f"--{name}")
    options = parser.parse_args(arguments)
    if principal == "signed-out":
        sys.exit("ERROR: Please run 'az login' to setup account.")
    query = urlencode({name: value for name in ("scope", "resource", "tenant") if (value := getattr(options, name))})
    try:
        request = Request(f"{url}/cli/{principal}?{query}", headers={"secret": secret})
        token = json.load(build_opener(ProxyHandler({})).open(request))
    except HTTPError as error:
        sys.exit(f"ERROR: {json.load(error)['error_description']}")
    except (URLError, ConnectionError) as error:
        sys.exit(f"ERROR: {error}")
    if options.command == "show":
        user = {"name": principal, "type": "user"}
        answer = {"id": token["subscription"], "tenantId": token["tenant"], "isDefault": True, "user": user}
    else:
        local = datetime.fromtimestamp(token["expires_on"]).strftime("%Y-%m-%d %H:%M:%S.%f")
        answer = token | {"expiresOn": local, "tokenType": "Bearer"}
    print(json.dumps(answer, indent=2, sort_keys=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
