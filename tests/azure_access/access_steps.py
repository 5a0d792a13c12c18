"""Steps that several of these tests take."""

from harness import GATE, kill, wait_for

WORKSPACE_VARIABLES = ("SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE")
# Or Azure's stand-in for a VM's metadata service is tried before the CLI.
VM_VARIABLE = "AZURE_POD_IDENTITY_AUTHORITY_HOST"


def unset(cloud, *names):
    for name in names:
        del cloud.env[name]


def sign_in(cloud, way, principal="alice"):
    cloud.become(principal, way)
    if way != "vm":
        unset(cloud, VM_VARIABLE)


def start_gated(cloud, *options, then="true"):
    """A job that is known to run, and does `then` once the gate opens."""
    job = cloud.submit(*options, "--wrap", f"{GATE}; {then}")
    cloud.await_state(job, "RUNNING")
    return job


def submit_waiting(cloud, *options, command="true"):
    """A job that waits in Azure, on f16s, which gives out no nodes until `give_nodes`."""
    cloud.azure.set_compute("f16s", paused=True)
    return cloud.submit("-p", "f16s", *options, "--wrap", command)


def give_nodes(cloud):
    cloud.azure.set_compute("f16s", paused=False)


def crash_controller(cloud):
    kill(cloud.controller_pid())


def forget_freshness(cloud):
    """The next listing must ask Azure."""
    cloud.run("stint", "controller", "stop")


def await_text(cloud, name, text):
    cloud.await_file(name)
    wait_for(lambda: text in cloud.read(name))
