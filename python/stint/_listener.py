"""Runs the live callbacks of `stint monitor -b`. The samples come on standard input."""

import socket
import sys

from stint._callbacks import call_live_callbacks, load_callback_files
from stint._wire import Wire

if __name__ == "__main__":
    load_callback_files(sys.argv[1:])
    call_live_callbacks(Wire(socket.socket(fileno=0)))
