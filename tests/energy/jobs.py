"""What Slurm's commands say of a job's energy."""

import re

from runs import only

PREFIXES = {"n": 1e-9, "µ": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6}


def joules(site, job):
    return int(only(site.account(job, "ConsumedEnergyRaw", "-X")))


def joules_by_step(site, job):
    rows = (row.split("|") for row in site.account(job, "JobID,ConsumedEnergyRaw"))
    return {name.partition(".")[2]: int(amount) for name, amount in rows}


def joules_so_far(site, step):
    return int(site.run("sstat", "-nP", "-o", "ConsumedEnergyRaw", "-j", step, check=False).stdout.strip() or 0)


def source(site, job):
    return only(site.account(job, "EnergySource", "-X"))


def seff(site, job):
    return dict(line.split(": ", 1) for line in site.out("seff", job).splitlines() if ": " in line)


def amount(text, unit):
    """The first figure in that unit, without its prefix."""
    number, prefix = re.search(rf"([\d.]+) ([{''.join(PREFIXES)}]?){unit}\b", text).groups()
    return float(number) * PREFIXES[prefix]
