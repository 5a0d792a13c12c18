"""What differs between the four engines, for the tests that hold on all of them."""

import shlex

from batch_harness import Batch
from harness import kill, wait_for

SETTINGS = "kill_wait = 5\nrequeue_delay = 0\n"


def until(path):
    """For job scripts: run until the file is there. No node is isolated, so each sees any absolute path."""
    return f"for i in $(seq 2400); do [ -e {shlex.quote(str(path))} ] && break; sleep 0.05; done"


def choose(site, name, *options):
    site.run("stint", "cluster", "add", name, *options)
    with (site.home / "config.toml").open("a") as config:
        config.write(SETTINGS)
    site.env["STINT_CLUSTER"] = name


def configure(site, text):
    """Adds to the cluster's settings."""
    with (site.home / "config.toml").open("a") as config:
        config.write(f"\n{text}\n")


def use_batch(cloud):
    batch = Batch(cloud.azure)
    choose(cloud, "farm", "--batch-account", batch.id, "--cloud", cloud.env["AZUREML_CURRENT_CLOUD"])
    return batch


def use_slurm(site, slurm):
    site.env["SLURM_CONF"] = slurm.env["SLURM_CONF"]
    choose(site, "campus", f"--slurm={slurm.commands}")
    del site.env["SLURM_CONF"]


class Place:
    """Its default partition runs at least two tasks at once. `wide` names one for a job of two nodes, if it has one."""

    wide = None

    def __init__(self, site):
        self.site = site

    def path(self, name):
        """Outside the working directory, of which a job may have only a copy."""
        return self.site.work.parent / name

    def open_gate(self):
        self.path("go").touch()

    def lines(self, name):
        found = [path for path in (self.path(name), self.site.work / name) if path.exists()]
        return found[0].read_text().splitlines() if found else []

    def await_lines(self, name, count):
        wait_for(lambda: len(self.lines(name)) >= count, 90)
        return self.lines(name)

    def await_end(self, job):
        self.site.finish(job, 120)
        return self.site.account(job, "State,ExitCode", "-X")

    def crash_controller(self):
        kill(self.site.controller_pid())

    def lose_replies(self):
        """From now on, some requests take effect unheard. On this machine only a kill does that."""

    def has_lost_replies(self):
        return True

    def mail(self):
        """What is left of the jobs at the engine."""
        return [path.name for path in (self.site.home / "runs").iterdir()]


class Local(Place):
    def __init__(self, site):
        super().__init__(site)
        site.configure(SETTINGS)


class OnAzure(Place):
    def lose_replies(self):
        self.site.azure.fault(drop=0.15, error=0.05, retry_after=0, seed=1)

    def has_lost_replies(self):
        return any(entry["fault"] == "drop" and entry["method"] != "GET" for entry in self.site.azure.requests())


class AzureMl(OnAzure):
    wide = "f16s"

    def __init__(self, cloud):
        super().__init__(cloud)
        cloud.configure_workspace(SETTINGS + 'default_partition = "f16s"')

    def mail(self):
        self.site.run("stint", "workers", "stop")
        return [name for name in self.site.azure.blobs() if "/stint/mail/" in name]


class AzureBatch(OnAzure):
    wide = "wide"

    def __init__(self, cloud):
        super().__init__(cloud)
        self.batch = use_batch(cloud)
        self.batch.add_pool("small", 2, slots=2)
        self.batch.add_pool("wide", 2, inter_node=True)

    def mail(self):
        active = [job["id"] for job in self.batch.jobs() if job["state"] != "completed"]
        return active + [name for name in self.batch.blobs() if "/stint/mail/" in name]


class SlurmCluster(Place):
    wide = "main"

    def __init__(self, site, slurm):
        super().__init__(site)
        self.slurm = slurm
        use_slurm(site, slurm)

    def lose_replies(self):
        self.slurm.lose_replies("sbatch", 6)
        self.slurm.lose_replies("squeue", 2)

    def has_lost_replies(self):
        return self.slurm.lost_all_replies()

    def mail(self):
        return list(self.site.home.glob("clusters/*/stint/mail/*/*/*/*")) + self.slurm.out("squeue", "-h").split()
