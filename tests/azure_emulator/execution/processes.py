"""Works out the command, variables and log of each process of a job."""

import re
from collections.abc import Iterator

from ..identity import SUBSCRIPTION
from ..model import Node, Run
from ..wire import Json
from .node_folder import NodeFolder
from .site import Site

EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")


def _command(run: Run, folder: NodeFolder) -> str:
    values = {f"inputs.{name}": value for name, value in run.work.literals.items()}
    values |= {f"search_space.{name}": str(value) for name, value in run.parameters.items()}
    values |= {f"{'outputs' if b.is_output else 'inputs'}.{b.name}": path for b, path in folder.paths.items()}
    return EXPRESSION.sub(lambda found: values[found[1]], run.work.command)


def _node_variables(site: Site, run: Run, nodes: list[Node], node_rank: int, folder: NodeFolder) -> dict[str, str]:
    variables = {"PATH": site.path, "HOME": str(folder.home)} | run.work.variables
    variables |= {
        "AZUREML_RUN_ID": run.name,
        "AZUREML_ARM_SUBSCRIPTION": SUBSCRIPTION,
        "AZUREML_ARM_RESOURCEGROUP": run.workspace.group,
        "AZUREML_ARM_WORKSPACE_NAME": run.workspace.name,
        "AZUREML_ARM_PROJECT_NAME": run.experiment.name,
        "AZUREML_SERVICE_ENDPOINT": site.service_endpoint,
    }
    variables |= {f"AZUREML_SWEEP_{name}": str(value) for name, value in run.parameters.items()}
    for binding, path in folder.paths.items():
        prefix = "AZURE_ML_OUTPUT_" if binding.is_output else "AZURE_ML_INPUT_"
        variables[prefix + binding.name] = variables[prefix + binding.name.upper()] = path
    if len(nodes) > 1:
        variables |= {
            "AZ_BATCH_HOST_LIST": ",".join(node.address for node in nodes),
            "AZ_BATCHAI_JOB_MASTER_NODE_IP": nodes[0].address,
            "AZUREML_CR_NODE_RANK": str(node_rank),
            "AZUREML_NODE_COUNT": str(len(nodes)),
        }
    return variables


def _rank_variables(run: Run, nodes: list[Node], node_rank: int, local_rank: int) -> dict[str, object]:
    per_node = run.work.processes_per_node
    rank, size = node_rank * per_node + local_rank, len(nodes) * per_node
    variables: dict[str, object] = {"AZUREML_PROCESS_NAME": f"rank_{rank}"} if len(nodes) > 1 else {}
    if run.work.distribution == "mpi":
        variables |= {
            "OMPI_COMM_WORLD_RANK": rank,
            "OMPI_COMM_WORLD_SIZE": size,
            "OMPI_COMM_WORLD_LOCAL_RANK": local_rank,
            "OMPI_COMM_WORLD_LOCAL_SIZE": per_node,
            "OMPI_COMM_WORLD_NODE_RANK": local_rank,  # in Open MPI, the rank among the processes of the node
        }
    elif run.work.distribution == "pytorch":
        variables |= {
            "MASTER_ADDR": nodes[0].address,
            "MASTER_PORT": 6105,
            "WORLD_SIZE": size,
            "NODE_RANK": node_rank,
            "RANK": rank,
            "LOCAL_RANK": local_rank,
        }
    return variables


def processes(
    site: Site, run: Run, nodes: list[Node], node_rank: int, folder: NodeFolder, token: str
) -> Iterator[Json]:
    """Without a distribution, only the first node runs the command."""
    if not run.work.distribution and node_rank > 0:
        return
    shared = _node_variables(site, run, nodes, node_rank, folder) | {"AZUREML_RUN_TOKEN": token}
    per_node = run.work.processes_per_node
    several = run.work.distribution and len(nodes) * per_node > 1
    for local_rank in range(per_node):
        own = {name: str(value) for name, value in _rank_variables(run, nodes, node_rank, local_rank).items()}
        log = f"std_log_process_{node_rank * per_node + local_rank}.txt" if several else "std_log.txt"
        arguments = ["/bin/bash", "-c", _command(run, folder)]
        yield {"arguments": arguments, "variables": shared | own, "log": f"user_logs/{log}"}
