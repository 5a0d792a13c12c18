"""The Slurm conformance cases pass on Azure, with no settings, but for those listed here."""

import pytest
from harness import conformance_cases

EXCEPTED = {
    "dep-singleton": "it runs two jobs at once, and Azure gives each the whole of the default partition's only node",
}

# Of the further cases, those that take a job to a node and back. The rest only check parsing and listings, or
# need what the engine lacks: a step joined from outside, or a cluster of one shared node.
FURTHER = """
    array-hold-task array-wait cancel-batch-full cancel-step cancel-term-trap deadline dep-afternotok
    export-file export-list output-array-patterns output-directories output-open-mode requeue-finished requeue-hold
    sacct-signalled sacct-steps scontrol-suspend srun-chdir-export srun-exit-codes srun-input srun-kill-on-bad-exit
    srun-multi-prog step-listing
"""


def test_at_most_eight_cases_are_excepted():
    assert EXCEPTED.keys() <= set(conformance_cases(".", "slow"))
    assert len(EXCEPTED) <= 8


@pytest.mark.parametrize("case", [case for case in conformance_cases(".", "slow") if case not in EXCEPTED])
def test_case_passes(cloud, case):
    cloud.pass_case(case)


@pytest.mark.parametrize("case", FURTHER.split())
def test_further_case_passes(cloud, case):
    cloud.pass_case(f"more/{case}")


@pytest.mark.parametrize("case", ["dep-singleton", "more/dep-after"])
def test_case_passes_with_a_second_node(cloud, azure, case):
    azure.set_compute("f2s", max_nodes=2)
    cloud.pass_case(case)
