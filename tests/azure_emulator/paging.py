"""Cuts lists into pages that stay consistent while the list changes."""

import base64
import secrets
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

KEPT_LISTINGS = 500


class UnknownToken(ValueError):
    pass


class Pager:
    """Remembers the members of a listing at its first page. A page can be asked for more than once."""

    def __init__(self) -> None:
        self._listings: OrderedDict[str, list[Any]] = OrderedDict()

    def page[T](self, members: Callable[[], list[T]], token: str | None, size: int) -> tuple[list[T], str | None]:
        if token:
            key, _, position = token.rpartition("=")
            if key not in self._listings or not position.isdecimal():
                raise UnknownToken(f"The continuation token '{token}' is not valid.")
            self._listings.move_to_end(key)
            listing, start = self._listings[key], int(position)
        else:
            # The punctuation catches a client that does not escape the token.
            key = "+RID:~" + base64.b64encode(secrets.token_bytes(9)).decode() + "#RT"
            listing, start = members(), 0
        end = start + size
        if end >= len(listing):
            return listing[start:], None
        self._listings[key] = listing
        if len(self._listings) > KEPT_LISTINGS:
            self._listings.popitem(last=False)
        return listing[start:end], f"{key}={end}"
