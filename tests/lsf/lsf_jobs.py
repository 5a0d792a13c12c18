"""What the tests of LSF's commands have in common."""

import json
import re

from harness import wait_for

REPORT = "\n" + "-" * 60 + "\nSender: LSF System"


def submit(site, *arguments, **options):
    """The id, from a reply that must be all that bsub prints."""
    done = site.run("bsub", *arguments, **options)
    reply = re.fullmatch(r"Job <(\d+)> is submitted to (default )?queue <[\w-]+>\.\n", done.stdout)
    assert (bool(reply), done.stderr) == (True, ""), done
    return reply[1]


def records(site, fields, *arguments):
    return json.loads(site.out("bjobs", "-o", fields, "-json", *arguments))["RECORDS"]


def field(site, job, name):
    [record] = records(site, name, job)
    [value] = record.values()
    return value


def statuses(site, job):
    return site.out("bjobs", "-noheader", "-o", "stat", job).split()


def await_status(site, job, *wanted):
    wait_for(lambda: statuses(site, job) == list(wanted), 60)


def finish(site, job):
    site.run("bwait", "-w", f"ended({job})")


def printed(site, name):
    """What the job wrote, without the report."""
    return site.read(name).partition(REPORT)[0]


def play(site, *arguments, **options):
    """Submits, waits, and returns what the job wrote."""
    job = submit(site, "-o", "play-%J.out", *arguments, **options)
    finish(site, job)
    return printed(site, f"play-{job}.out")


def refusal(site, *command, **options):
    """The message of a command that fails as LSF's do."""
    status, message = site.refusal(*command, **options)
    assert status == 255, message
    return message.rstrip("\n")


def details(site, job):
    """The fields of `scontrol show job` that have no blank in them."""
    return dict(re.findall(r"([\w/:]+)=(\S*)", site.out("scontrol", "show", "job", job)))
