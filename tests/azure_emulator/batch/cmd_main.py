"""Stands in for Windows' cmd.exe: `cmd_main.py STATUS-FILE TEXT`, where TEXT is what follows `/c`.

It knows %VARIABLES%, quotes, ^, the operators & && ||, redirection, batch files without labels, and the
commands below. The exit code goes to STATUS-FILE, since Linux would cut it to eight bits.
"""

import os
import re
import sys
import time
from contextlib import ExitStack
from typing import BinaryIO

PIECE = re.compile(r'"[^"]*"?|\^.?|(?<![^ ])[12]>>?(?:&[12])?|>>?(?:&[12])?|&&?|\|\|| +|.', re.S)
REDIRECTION = re.compile(r"([12]?)(>>?)(?:&([12]))?")
NOT_RECOGNIZED = "is not recognized as an internal or external command,\r\noperable program or batch file."

variables = {name.upper(): value for name, value in os.environ.items()} | {"ERRORLEVEL": "0"}


class Exit(Exception):
    pass


def path_of(word: str) -> str:
    return os.devnull if word.lower() == "nul" else word.replace('"', "").replace("\\", "/")


def say(stream: BinaryIO, text: str) -> None:
    stream.write(os.fsencode(text) + b"\r\n")
    stream.flush()


def run_file(path: str, streams: dict[str, BinaryIO]) -> int:
    with open(path, errors="surrogateescape") as file:
        lines = file.read().splitlines()
    status = 0
    for line in lines:
        status = run_line(line, streams) if line.strip() else status
    return status


def run_command(text: str, streams: dict[str, BinaryIO]) -> int:
    parts = re.match(r'[ @]*((?i:echo)(?=\.)|"[^"]*"|\S*).?(.*)', text, re.S)
    assert parts
    word, rest = parts.groups()
    name, numbers = word.lower().removesuffix(".exe"), re.findall(r"(?<!\S)-?\d+(?!\S)", rest)
    if name == "echo":
        if rest.strip().lower() not in ("on", "off"):
            say(streams["1"], rest)
    elif name == "exit":
        raise Exit(int(numbers[0] if numbers else variables["ERRORLEVEL"]))
    elif name == "set" and "=" in rest:
        key, _, value = (rest.strip()[1:-1] if rest.startswith('"') else rest).partition("=")
        variables[key.upper()] = value
    elif name == "type":
        with open(path_of(rest.strip()), "rb") as file:
            streams["1"].write(file.read())
            streams["1"].flush()
    elif name == "cd":
        os.chdir(path_of(re.sub("(?i)^/d ", "", rest).strip()))
    elif name in ("mkdir", "md"):
        os.makedirs(path_of(rest.strip()))
    elif name == "hostname":
        say(streams["1"], variables["COMPUTERNAME"])
    elif name == "ping":  # the usual way to wait; nothing is sent
        time.sleep(max(0, int(numbers[0]) - 1) if numbers else 3)
    elif name == "call":
        return run_command(rest, streams)
    elif path_of(name).endswith((".cmd", ".bat")) and os.path.isfile(path_of(word)):
        return run_file(path_of(word), streams)
    elif name not in ("rem", ""):
        is_file = os.path.isfile(path_of(word))
        say(streams["2"], f"{word} is not a valid Win32 application." if is_file else f"'{word}' {NOT_RECOGNIZED}")
        return 1
    return 0


def run_redirected(pieces: list[str], inherited: dict[str, BinaryIO]) -> int:
    streams, text = dict(inherited), ""
    with ExitStack() as files:
        try:
            while pieces:
                piece = pieces.pop(0)
                if not (redirection := REDIRECTION.fullmatch(piece)):
                    text += piece.removeprefix("^")
                elif redirection[3]:
                    streams[redirection[1] or "1"] = streams[redirection[3]]
                else:
                    target = ""
                    while pieces and not (target and (pieces[0].isspace() or REDIRECTION.fullmatch(pieces[0]))):
                        target += pieces.pop(0).strip(" ")
                    file = open(path_of(target), "ab") if redirection[2] == ">>" else open(path_of(target), "wb")  # noqa: SIM115
                    streams[redirection[1] or "1"] = files.enter_context(file)
            return run_command(text, streams)
        except OSError:
            say(streams["2"], "The system cannot find the path specified.")
            return 1


def run_line(line: str, streams: dict[str, BinaryIO]) -> int:
    """As in cmd.exe, the whole line's variables are expanded before any of it runs."""
    line = re.sub(r"%(\w+)%", lambda found: variables.get(found[1].upper(), found[0]), line)
    status, operator, pieces = 0, "&", []
    for piece in [*PIECE.findall(line), "&"]:
        if piece not in ("&", "&&", "||"):
            pieces.append(piece)
            continue
        if pieces and (operator == "&" or (operator == "&&") == (status == 0)):
            status = run_redirected(pieces, streams)
            variables["ERRORLEVEL"] = str(status)
        operator, pieces = piece, []
    return status


def main(status_file: str, text: str) -> None:
    if text.startswith('"'):  # the first quote and the last one go
        text = "".join(text[1:].rsplit('"', 1))
    try:
        status = run_line(text, {"1": sys.stdout.buffer, "2": sys.stderr.buffer})
    except Exit as leaving:
        status = leaving.args[0]
    with open(status_file, "w") as file:
        file.write(str(status))


if __name__ == "__main__":
    main(*sys.argv[1:])
