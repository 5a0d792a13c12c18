"""Steps that the tests of amlhpc's commands share."""

from harness import wait_for


def submit(site, *arguments, command="sbatch", **options):
    """The name that it prints."""
    return site.out("amlhpc", command, *arguments, **options)


def account(site, name):
    """The fields of the job's line: id, name, partition, state, start, end and exit code."""
    return site.out("amlhpc", "sacct", name).splitlines()[1].split()


def await_end(site, name):
    wait_for(lambda: account(site, name)[3] in ("Completed", "Failed", "Canceled"), 60)
    return account(site, name)


def output_of(site, *arguments, **options):
    """Submits, waits, and returns the job's output."""
    name = submit(site, *arguments, **options)
    await_end(site, name)
    return site.run("amlhpc", "sattach", name).stdout


def put_hooks(azure, prefix="amlhpc/", datastore="workspaceblobstore", **hooks):
    for name, text in hooks.items():
        saved = text if isinstance(text, bytes) else text.encode()
        assert azure.blob("PUT", f"{prefix}{name}.sh", saved, datastore).status == 201
