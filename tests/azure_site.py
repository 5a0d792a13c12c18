"""A private stint whose commands use the Azure emulator. conftest.py makes the fixtures out of these."""

from azure_harness import Emulator
from harness import Site

SLURM_COMMANDS = (
    "sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol scrontab sdiag sinfo sprio squeue sreport srun"
    " sshare sstat strigger"
)

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}

# mpirun listens on every interface, and its daemons refuse loopback. So it gets a network of its own, with a bridge
# that leads nowhere.
DEAD_END = "ip link add nowhere type bridge && ip address add 192.0.2.1/24 dev nowhere && ip link set nowhere up"


def slurm_guard(folder):
    """A folder for PATH whose commands fail, so that a name which stint lacks never runs a real Slurm's program."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in SLURM_COMMANDS.split():
        (folder / name).write_text(f'#!/bin/sh\necho "{name}: stint did not supply this command" >&2\nexit 127\n')
        (folder / name).chmod(0o755)
    return folder


def start_emulator(share, *options, env=None):
    """An emulator with `share`, and no other folder, on the workspace's share."""
    guard = slurm_guard(share / "slurm-guard")
    return Emulator.start(share, "--node-path", guard, *options, env={"TMPDIR": str(share)} | (env or {}))


class CloudSite(Site):
    """Starts as alice, with a client secret, in the workspace that the three variables name, and with no settings."""

    def __init__(self, folder, azure, home=None):
        self.azure = azure
        self._keep_warm = ""
        super().__init__(folder, home)
        (folder / "tmp").mkdir(exist_ok=True)
        first, _, rest = self.env["PATH"].partition(":")
        path = f"{first}:{slurm_guard(folder / 'slurm-guard')}:{rest}"
        self._signed_out = self.env | {"PATH": path, "TMPDIR": str(folder / "tmp")}
        self.become()

    def environment(self, principal="alice", sign_in="secret", workspace="ws"):
        """A whole environment; the arguments are those of `Emulator.environment`."""
        return self.azure.environment(self._signed_out, principal=principal, sign_in=sign_in, workspace=workspace)

    def become(self, principal="alice", sign_in="secret", workspace="ws"):
        """Replaces `env`, for all later commands."""
        self.env = self.environment(principal, sign_in, workspace)

    def set_variables(self, **variables):
        """Unlike a change to `env`, these outlast `become`."""
        self._signed_out |= variables
        self.env |= variables

    def workspace_table(self, text="", workspace="ws", name=None):
        """The table of config.toml for a workspace, continued by `text`."""
        known = self.azure.description["workspaces"][workspace]
        return (
            f'[clusters.{name or workspace}]\nsubscription = "{known["SUBSCRIPTION"]}"\n'
            f'resource_group = "{known["CI_RESOURCE_GROUP"]}"\nworkspace = "{workspace}"\n{self._keep_warm}{text}\n'
        )

    def keep_warm(self, seconds):
        """For this and all later configs. With 0 each job has an Azure job to itself."""
        self._keep_warm = f"keep_warm = {seconds}\n"
        self.configure_workspace()

    def configure_workspace(self, text="", workspace="ws", name=None):
        """Writes config.toml; `text` continues its [clusters.ws] table."""
        self.configure(self.workspace_table(text, workspace, name))

    def azure_name(self, job):
        return self.account(job, "AdminComment%100", "-X")[0]

    def await_end(self, job, seconds=60):
        """The state and exit code of the job, or of each task."""
        self.finish(job, seconds)
        return self.account(job, "State,ExitCode", "-X")

    def describe(self):
        jobs = [f"{job['name']} is {job['status']}" for job in self.azure.jobs()[-5:]]
        waiting = [entry for entry in self.azure.requests(status=None) if not entry["fault"]]
        stuck = [f"unanswered: {entry['service']} {entry['method']} {entry['path']}" for entry in waiting[-5:]]
        return "\n".join([super().describe(), *jobs, *stuck])

    def close(self):
        """Jobs in Azure are left to the emulator's reset."""
        self.azure.clear_faults()
        self.work = self.bin  # the test may have moved to a folder that has gone
        self.env = self.environment() | {"STINT_CLUSTER": "local"}
        super().close()
