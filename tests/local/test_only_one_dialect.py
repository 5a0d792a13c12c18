"""stint env --only and stint link --only, for tools that guess the scheduler from PATH."""

import pytest
from harness import STINT, wait_for

SUBMITTERS = {"slurm": "sbatch", "pbs": "qsub", "lsf": "bsub"}
OURS = f'for c in sbatch qsub bsub; do [ "$(command -v $c)" -ef {STINT} ] && echo $c; done; true'
BARE = {"PATH": f"{STINT.parent}:/usr/bin:/bin"}


@pytest.mark.parametrize("how", ["env", "link"])
@pytest.mark.parametrize("dialect", SUBMITTERS)
def test_a_shell_and_its_jobs_have_only_those(site, dialect, how):
    site.script("job.sh", f"{{ {OURS}; }} > {site.work}/part", f"mv {site.work}/part {site.work}/seen")
    (site.work / "job.sh").chmod(0o755)
    setup = {
        "env": f'eval "$(stint env)"; eval "$(stint env --only {dialect})"',
        "link": f"stint link -f links; stint link -f --only {dialect} links; PATH=$PWD/links:$PATH",
    }
    command = SUBMITTERS[dialect]
    assert site.out("bash", "-c", f"{setup[how]}; {OURS}; {command} ./job.sh >&2", env=BARE) == command
    wait_for((site.work / "seen").exists)
    assert site.read("seen") == f"{command}\n"


def test_a_job_of_several_nodes_keeps_srun_for_mpirun(site):
    site.configure("nodes = 2")
    line = 'eval "$(stint env --only lsf)"; bsub -K -N -o out -n 2 -R "span[ptile=1]" "srun echo; $0"'
    site.run("bash", "-c", line, OURS, env=BARE)
    assert site.read("out") == "\n\nbsub\n"


def test_an_unknown_scheduler_is_refused(site):
    assert "slurm, pbs or lsf" in site.refusal("stint", "env", "--only", "sge")[1]
