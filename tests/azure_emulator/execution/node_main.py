"""One node of a job: starts its processes, reports how they end, and leaves nothing behind.

Run as a script with `python -I -S`, and imports little, because its start-up delays every job.
Standard input brings the plan (marshal). After that, `T` asks for SIGTERM, `S` for the process that follows it,
and the end of input for the death of everything on the node, so the node also goes when the emulator is killed.
Standard output has a line for each event: `started`, `exit CODE` (negative for a signal) or `error TEXT`.
"""

import _socket
import ctypes
import marshal
import os
import select
import signal
import sys

PR_SET_CHILD_SUBREAPER = 36
MS_RDONLY, MS_NOSUID, MS_NODEV = 1, 2, 4
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000

libc = ctypes.CDLL(None, use_errno=True)
channels: list[_socket.socket] = []  # one for each FUSE mount


def mount(source: str, target: str, kind: bytes | None, flags: int, options: bytes | None = None) -> None:
    if libc.mount(os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), options):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), target)


def enter_namespaces() -> None:
    try:
        os.unshare(os.CLONE_NEWNS | os.CLONE_NEWUTS)
    except PermissionError:
        user, group = os.geteuid(), os.getegid()
        os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNS | os.CLONE_NEWUTS)
        for name, text in ("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1"):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    mount("none", "/", None, MS_REC | MS_PRIVATE)


def cover(paths: list[str]) -> None:
    """A path below another one is not covered but gone."""
    for path in sorted(paths):
        if os.path.isdir(path):
            mount("tmpfs", path, b"tmpfs", 0)
        elif os.path.exists(path):
            mount("/dev/null", path, None, MS_BIND)


def isolate(
    folder: str, host_name: str, secret: list[str], originals: list[str], binds: dict[str, str], shared_memory: str = ""
) -> None:
    """`secret` paths are hidden even inside a mounted share; `originals` only at their own place."""
    enter_namespaces()
    if libc.sethostname(host_name.encode(), ctypes.c_size_t(len(host_name))):
        raise OSError(ctypes.get_errno(), "cannot set the host name")
    mount(f"{folder}/hosts", "/etc/hosts", None, MS_BIND)
    handles = {target: os.open(source, os.O_PATH) for target, source in (binds | {folder: folder}).items()}
    cover(secret)
    if shared_memory and "/dev/shm" in secret:
        mount("tmpfs", "/dev/shm", b"tmpfs", 0, f"size={shared_memory}".encode())
    os.makedirs(folder, exist_ok=True)
    mount(f"/proc/self/fd/{handles.pop(folder)}", folder, None, MS_BIND)
    for target, handle in handles.items():
        mount(f"/proc/self/fd/{handle}", target, None, MS_BIND | MS_REC)
    furnished = os.open(folder, os.O_PATH)
    cover(originals)
    if not os.path.exists(folder):
        os.makedirs(folder)
        mount(f"/proc/self/fd/{furnished}", folder, None, MS_BIND | MS_REC)


def mount_fuse(target: str, read_only: bool, channel: int) -> None:
    """The emulator serves it, but the device must be opened in the user namespace that mounts it."""
    os.set_inheritable(channel, False)
    channels.append(_socket.socket(fileno=channel))
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id={os.geteuid()},group_id={os.getegid()},allow_other"
    try:
        mount("azure-emulator", target, b"fuse", MS_NOSUID | MS_NODEV | MS_RDONLY * read_only, options.encode())
    except OSError as error:
        raise OSError(error.errno, f"this machine does not let a node mount FUSE: {error.strerror}") from None
    rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, device.to_bytes(4, sys.byteorder)
    channels[-1].sendmsg([b"D"], [rights])
    os.close(device)


def spawn(arguments: list[str], variables: dict[str, str], log: str, errors: str | None = None) -> int:
    appending = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    files = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, log, appending, 0o644),
        (os.POSIX_SPAWN_OPEN, 2, errors, appending, 0o644) if errors else (os.POSIX_SPAWN_DUP2, 1, 2),
    ]
    signals = set(signal.valid_signals()) - {signal.SIGKILL, signal.SIGSTOP}
    return os.posix_spawn(arguments[0], arguments, variables, file_actions=files, setpgroup=0, setsigdef=signals)


def descendants() -> list[int]:
    """Parents come before their children."""
    children: dict[int, list[int]] = {}
    for name in filter(str.isdecimal, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                children.setdefault(int(file.read().rpartition(b")")[2].split()[1]), []).append(int(name))
        except (OSError, IndexError):
            continue
    found = [os.getpid()]
    for pid in found:
        found += children.pop(pid, [])
    return found[1:]


def signal_descendants(*numbers: int) -> None:
    pids = descendants()
    for number in numbers:
        for pid in pids:
            try:
                os.kill(pid, number)
            except (ProcessLookupError, PermissionError):
                continue


def kill_everything() -> None:
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                # All are stopped first, so that none sees another die: a lost node gives no warning.
                signal_descendants(signal.SIGSTOP, signal.SIGKILL)
                while channels:  # a process cannot end while a lost mount keeps it waiting
                    channels.pop().close()
                os.wait()
    except ChildProcessError:
        return


def report_exits(ranks: set[int]) -> None:
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] in ranks:
                ranks.remove(ended[0])
                print("exit", os.waitstatus_to_exitcode(ended[1]), flush=True)
    except ChildProcessError:
        return


def main() -> None:
    plan = marshal.load(sys.stdin.buffer)
    libc.prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)
    woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    try:
        if plan["isolation"]:
            isolate(**plan["isolation"])
        for wanted in plan.get("fuse", ()):
            mount_fuse(**wanted)
        os.umask(0o022)
        os.chdir(plan["folder"])
        ranks = {spawn(**process) for process in plan["processes"]}
    except (OSError, ValueError) as error:
        print("error", error, flush=True)
        return
    print("started", flush=True)
    while True:
        if woken in select.select([0, woken], [], [])[0]:
            os.read(woken, 4096)
            report_exits(ranks)
        elif (order := os.read(0, 1)) == b"T":
            signal_descendants(signal.SIGTERM)
        elif order == b"S":
            try:
                ranks.add(spawn(**marshal.load(sys.stdin.buffer)))
                print("started", flush=True)
            except (OSError, ValueError) as error:
                print("error", error, flush=True)
        else:
            return


if __name__ == "__main__":
    try:
        main()
    except (BrokenPipeError, EOFError):
        pass  # the emulator has gone
    finally:
        kill_everything()
