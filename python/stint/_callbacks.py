"""Functions that are called with a run's results, or with its samples as they are taken."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from stint._wire import Wire
    from stint.results import DataNode

    LiveFactory = Callable[[], Callable[[dict[str, Any]], object]]

Callback = TypeVar("Callback", bound="Callable[[DataNode], object]")

result_callbacks: dict[str, Callable[[DataNode], object]] = {}
live_factories: dict[str, LiveFactory] = {}
# Each run that is under way, so that a live callback can be registered during it.
on_live_callback: list[Callable[[], None]] = []


def register_callback(func: Callback) -> Callback:
    """Has rank 0 call `func` with the run's node once its files are written. One callback is kept for each name."""
    result_callbacks.setdefault(getattr(func, "__name__", repr(func)), func)
    return func


def register_live_callback(obj: LiveFactory, id: str) -> None:
    """Has one rank of each host call `obj()`, and call what it returns with each sample, by HOST_SENSOR."""
    live_factories.setdefault(id, obj)
    for start_listening in on_live_callback:
        start_listening()


def load_callback_files(paths: list[str]) -> None:
    import runpy

    for path in paths:
        runpy.run_path(path)


def call_result_callbacks(node_json: str) -> None:
    import json

    from stint.results import DataNode

    node = DataNode.from_json(json.loads(node_json))
    for callback in list(result_callbacks.values()):
        callback(node)


def call_live_callbacks(wire: Wire) -> None:
    """Until the sampler has gone. A callback that raises is reported and dropped, and the run goes on."""
    import json
    import traceback

    made: dict[str, Callable[[dict[str, Any]], object] | None] = {}
    while (message := wire.receive()) is not None:
        for name, factory in list(live_factories.items()):
            try:
                if name not in made:
                    made[name] = factory()
                if callback := made[name]:
                    callback(json.loads(message.partition(" ")[2]))
            except Exception:
                made[name] = None
                print(f"stint: the live callback {name} failed:\n{traceback.format_exc()}", end="", file=sys.stderr)


def listen_in_thread(wire: Wire) -> threading.Thread:
    wire.send("listen")
    thread = threading.Thread(target=call_live_callbacks, args=(wire,), name="stint-live", daemon=True)
    thread.start()
    return thread
