"""The FUSE mounts of isolated nodes, of blobs and of shares."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from azure_harness import Emulator, azure_program, emulator_command
from harness import alive, wait_for
from submitting import BLOBS, FOREVER, SHARE, UNCACHED, data_input, log_of, output, play, require, submit, until

UNSHARE = "unshare -m" if os.geteuid() == 0 else "unshare -rm"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    require([*UNSHARE.split(), "-u", "sh", "-c", ": <>/dev/fuse"])
    folder = tmp_path_factory.mktemp("work")
    (folder / "state").mkdir()
    for name in "state/file", "key":
        (folder / name).write_text("secret")
    return folder


@pytest.fixture(scope="module")
def isolating_emulator(work):
    with Emulator.start(work, "--hide", work / "state", "--hide", work / "key") as emulator:
        yield emulator


@pytest.fixture
def azure(isolating_emulator):
    yield isolating_emulator
    isolating_emulator.reset()


class Place:
    """The folder `m` of a datastore, as its owner sees it. Jobs start in their mount of it."""

    def __init__(self, azure, folder):
        self.azure = azure
        self.folder = folder
        self.uri = f"{SHARE if folder else BLOBS}/m"

    def put(self, name, text=""):
        if self.folder:
            (self.folder / name).write_text(text)
        else:
            self.azure.blob("PUT", f"m/{name}", text.encode())

    def get(self, name):
        if self.folder:
            return (self.folder / name).read_text() if (self.folder / name).exists() else None
        reply = self.azure.blob("GET", f"m/{name}")
        return reply.body.decode() if reply.status == 200 else None

    def start(self, name, *steps, variables=UNCACHED):
        command = "\n".join(["set -e", "cd ${{outputs.m}}", *steps])
        submit(self.azure, name, command, outputs={"m": output(self.uri)}, environmentVariables=variables)

    def await_log(self, name, text):
        wait_for(lambda: text in log_of(self.azure, name))

    def finish(self, name):
        return self.azure.await_status(name, "Completed")["logs"]["std_log.txt"]

    def play(self, *steps, **options):
        self.start("a", *steps, **options)
        return self.finish("a")


@pytest.fixture
def share_place(azure, work):
    shutil.rmtree(work / "m", ignore_errors=True)
    (work / "m").mkdir()
    return Place(azure, work / "m")


@pytest.fixture(params=["blobs", "share"])
def place(request, azure, share_place):
    return share_place if request.param == "share" else Place(azure, None)


def python(*lines):
    """Unlike a shell, it can keep a file open without a child that closes it."""
    prelude = [
        "import errno, fcntl, mmap, os, time",
        "def until(name):",
        "    while name not in os.listdir(): time.sleep(0.01)",
        "def error(call, *arguments):",
        "    try: call(*arguments)",
        "    except OSError as problem: return errno.errorcode[problem.errno]",
    ]
    return f"{azure_program('python')} -ISuc {shlex.quote('\n'.join([*prelude, *lines]))}"


@pytest.mark.parametrize(
    ("variables", "seen"),
    [
        ({}, "False 1"),
        ({"DATASET_MOUNT_ATTRIBUTE_CACHE_TTL": "0"}, "False 1"),
        ({"DATASET_FUSE_CACHE_TIMEOUT": "0"}, "False 1"),
        (UNCACHED, "True 3"),
    ],
)
def test_absences_and_attributes_are_cached_but_listings_are_not(place, variables, seen):
    place.put("old", "1")
    look = "print(os.path.exists('new'), os.path.getsize('old'))"
    place.start("a", python(look, "until('new')", look), variables=variables)
    place.await_log("a", "False 1")
    place.put("old", "123")
    place.put("new")
    assert place.finish("a") == f"False 1\n{seen}\n"


@pytest.mark.parametrize(
    ("name", "value"), [("DATASET_MOUNT_ATTRIBUTE_CACHE_TTL", "1000"), ("DATASET_FUSE_CACHE_TIMEOUT", "1")]
)
def test_a_cache_runs_out(place, name, value):
    began = time.time()
    place.start("a", "test -e go || echo absent", until("go"), variables=UNCACHED | {name: value})
    place.await_log("a", "absent")
    place.put("go")
    assert 0.95 < place.azure.await_status("a", "Completed")["ended"] - began < 30


def test_a_file_is_sent_at_close_and_not_by_fsync(place):
    write = "f = os.open('f', os.O_WRONLY | os.O_CREAT); os.write(f, b'text'); os.fsync(f)"
    show = "print(os.listdir(), open('f').read())"
    place.start("a", python(write, show, "until('go')", "os.close(f)", "print('closed')"), FOREVER)
    place.await_log("a", "['f'] text")
    assert place.get("f") is None
    place.put("go")
    place.await_log("a", "closed")
    assert place.get("f") == "text"


@pytest.mark.parametrize("variables", [{}, UNCACHED])
def test_a_failure_to_send_is_the_error_of_close(place, variables):
    place.azure.fault(services=["mount"], path="/m/f$", error=1, times=1)
    write = "f = os.open('f', os.O_WRONLY | os.O_CREAT); os.write(f, b'text')"
    show = "print(error(os.fsync, f), error(os.close, f), os.listdir())"
    assert place.play(python(write, show, write, show), variables=variables) == "None EIO []\nNone None ['f']\n"
    assert place.get("f") == "text"


def test_locks_hold_only_within_a_node_and_the_last_to_close_wins(place):
    place.put("f", "old ")
    lock = "fcntl.flock, {}, fcntl.LOCK_EX | fcntl.LOCK_NB"
    for name in "a", "b":
        write = f"f = open('f', 'ab', 0); f.write(b'{name}')"
        show = f"print(error({lock.format('f')}), error({lock.format('open("f")')}))"
        place.start(name, python(write, show, f"until('{name}')", "f.close()"))
        place.await_log(name, "\n")
    for name in "b", "a":
        place.put(name)
        assert place.finish(name) == "None EAGAIN\n"
        assert place.get("f") == f"old {name}"


def test_preemption_loses_what_is_open(place):
    place.azure.configure(restart_delay=600)
    place.put("f", "old")
    busy = ["while not error(os.stat, 'f'): pass", "print('warned')"]
    place.start("a", python("f = open('f', 'wb', 0); g = open('g', 'wb', 0); f.write(b'new')", "print('open')", *busy))
    place.await_log("a", "open")
    place.azure.preempt("a")
    assert place.azure.await_status("a", "Queued")["logs"] == {"std_log.txt": "open\n"}
    assert (place.get("f"), place.get("g")) == ("old", None)


def test_what_a_killed_process_had_open_is_sent(place):
    place.start("a", python("f = open('f', 'wb', 0); f.write(b'text')", "print('open')", "until('never')"))
    place.await_log("a", "open")
    place.azure.arm("POST", "/jobs/a/cancel")
    place.azure.await_status("a", "Canceled")
    assert place.get("f") == "text"


def test_there_are_no_hard_links_or_special_files(place):
    assert place.play("touch f", "ln f g 2>/dev/null || mkfifo p 2>/dev/null || ls") == "f\n"


@pytest.mark.parametrize("variables", [{}, UNCACHED])
def test_ordinary_work(place, variables):
    steps = [
        "mkdir -p a/b empty; cp /bin/echo a/b/tmp; chmod +x a/b/tmp; mv a/b/tmp a/b/echo; mv a z; z/b/echo program",
        "printf '#!/bin/sh\\necho script' > s; chmod 755 s; ln -s s link; ./link; readlink link",
        "seq 1000000 > big; echo end >> big; cp big copy; cmp big copy; tail -n 1 copy; truncate -s 4 big",
        "echo new > t; mv t copy; cat copy",
        python("f = open('big'); print(mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ)[:].split())"),
        python("f = open('gone', 'w+'); os.unlink('gone'); f.write('kept'); f.seek(0); print(f.read())"),
        python("f = open('early', 'w'); os.rename('early', 'late'); f.write('moved'); f.close()"),
        "mkdir many; (cd many; touch $(seq 150); ls | wc -l); rmdir many 2>/dev/null || rm -r many empty z/b",
        "find . -mindepth 1 | sort | xargs",
    ]
    said = ["program", "script", "s", "end", "new", "[b'1', b'2']", "kept", "150", "./big ./copy ./late ./link ./s ./z"]
    assert place.play(*steps, variables=variables).splitlines() == said
    assert [place.get(name) for name in ("big", "late", "early", "gone")] == ["1\n2\n", "moved", None, None]


def test_a_share_keeps_modes_times_and_links(share_place):
    steps = ["echo x > f", "chmod 640 f", "touch -d @86400 f", "cp -p f g", "ln -s g link", "mkdir -m 700 d"]
    assert share_place.play(*steps, "test -x f || stat -c '%a %Y' g") == "640 86400\n"
    folder = share_place.folder
    assert ((folder / "g").stat().st_mode, (folder / "g").stat().st_mtime) == (0o100640, 86400)
    assert ((folder / "link").readlink(), (folder / "d").stat().st_mode) == (Path("g"), 0o40700)


def test_a_reader_keeps_its_file_when_others_replace_it(share_place):
    share_place.put("f", "first")
    show = "print(open('f').read(), f.read())"
    share_place.start("a", python("f = open('f'); print('open')", "until('go')", show))
    share_place.await_log("a", "open")
    share_place.put("new", "2nd")
    (share_place.folder / "new").rename(share_place.folder / "f")
    share_place.put("go")
    assert share_place.finish("a") == "open\n2nd first\n"


def test_a_read_only_mount_refuses_writes(place):
    place.put("f", "text")
    calls = "error(open, 'f', 'a'), error(open, 'g', 'w'), error(os.unlink, 'f'), error(os.mkdir, 'd')"
    command = "cd ${{inputs.i}}; cat ${{inputs.f}}; " + python(f"print('', {calls})")
    inputs = {
        "i": data_input(place.uri, "ReadOnlyMount"),
        "f": data_input(f"{place.uri}/f", "ReadOnlyMount", "uri_file"),
    }
    assert play(place.azure, "a", command, inputs=inputs) == "text EROFS EROFS EROFS EROFS\n"


def test_a_job_can_bind_a_mount_elsewhere(place):
    binds = "mount --rbind $PWD ~/rw; mount --bind -o ro $PWD ~/ro"
    script = f"mkdir ~/rw ~/ro; {binds}; echo text > ~/rw/f; cat ~/ro/f; touch ~/ro/g 2>/dev/null || echo refused"
    assert place.play(f"{UNSHARE} sh -ec '{script}'") == "text\nrefused\n"
    assert (place.get("f"), place.get("g")) == ("text\n", None)


def test_hidden_paths_stay_hidden_in_a_mount_from_further_up(azure, work):
    outputs = {"u": output(SHARE.removesuffix("/azureuser/work"))}
    command = "cd ${{outputs.u}}/azureuser/work && touch state/own && ls state && cat key && echo text > seen"
    assert play(azure, "a", command, outputs=outputs) == "own\n"
    assert (os.listdir(work / "state"), (work / "seen").read_text()) == (["file"], "text\n")


def test_a_killed_emulator_leaves_no_mount_and_no_process(work):
    azure = Emulator.start(work, "--isolate")
    variables = azure.description["variables"]
    try:
        command = f"cd ${{{{outputs.m}}}}; exec 3>open; echo $$ $PPID $HOME; {until('never')}"
        submit(azure, "a", command, outputs={"m": output(SHARE)})
        *pids, home = wait_for(lambda: log_of(azure, "a")).split()
        assert "azure-emulator" in Path(f"/proc/{pids[0]}/mounts").read_text()
    finally:
        os.kill(azure.pid, signal.SIGKILL)
        with pytest.raises(ConnectionError):
            azure.close()
    wait_for(lambda: not any(alive(int(pid)) for pid in pids))
    assert home.removesuffix("/home") not in Path("/proc/self/mounts").read_text()
    for folder in Path(home).parent.parent, Path(variables["SSL_CERT_FILE"]).parent:
        shutil.rmtree(folder)


def test_without_fuse_the_emulator_says_so_and_goes_on(work):
    without = [*UNSHARE.split(), "sh", "-c", 'mount -t tmpfs none /dev && exec "$@"', "sh"]
    done = subprocess.run([*without, *emulator_command("--isolate", "--", "true")], cwd=work, capture_output=True)
    assert (done.returncode, b"no FUSE (/dev/fuse: No such file or directory)" in done.stderr) == (0, True)
