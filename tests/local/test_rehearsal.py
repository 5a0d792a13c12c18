"""--rehearse runs another site's script here."""

import re

import pytest
from harness import wait_for

LEAD = "stint: rehearsal: "
# What public scripts have in their headers.
HEADERS = {
    "sbatch": [
        "-t 2-0:00", "-t 15-00", "--time=0:0:30", "--mem=240GB", "--mem=0", "--mem-per-cpu=64gb",
        "--tasks-per-node=128", "--mail-type=START,END --mail-user=someone@example.org", "--partition=a,b,c",
        "--gres=gpu:0", "-p gpu # why", "--gres=gpu:a100:4,lscratch:100", "--gpus-per-node=h100:4 -N 16",
        "-N 512 -n 65536 -c 2", "-G 8 --mem-per-gpu=80G", "--gpus-per-task=1 -n 16 --cpus-per-gpu=12",
        "-C 'knl&quad' -q premium -A m1234", "-w c[01-04] -x c09", "--reservation=course -L scratch,matlab:2",
        "-D /scratch/someone/run -o /scratch/someone/%x.out", "-M elsewhere", "--exclusive -N 3 --mem=0",
        "--requeue --array=1-3%2", "--bb='capacity=1TB'", "-d afterok:123456", "-error=x",
        "--container-image=/sq/torch.sqsh --container-workdir=/w", "--image=docker:x --module=gpu",
        "--uenv=prgenv --view=a", "-n 4 -p cpu\n#SBATCH hetjob\n#SBATCH -G 4", "--deadline=2001-01-01", "--mincpus=64",
        "-i /scratch/none",
    ],
    "qsub": [
        "-l walltime=23:0:0", "-l walltime=00:29", "-l walltime=2:00:00:00", "-l select=ncpus=12:mem=40g",
        "-l select=4", "-l place=shared,select=1:ncpus=1", "-me -M someone@example.org", "-k doe",
        "-q normal@head # why", "-J 1-3", "-l nodes=8:ppn=32:xe", "-l nodes=n01:ppn=4+n02:ppn=4",
        "-l procs=400,pmem=4gb", "-l mem=900gb,vmem=1tb -V",
        "-l ncpus=48,ngpus=4,jobfs=10GB,storage=gdata/a+scratch/b,wd", "-l filesystems=a:b", "-l mppwidth=24",
        "-l select=10:ncpus=40:mpiprocs=40:model=sky+1:ncpus=4:ngpus=8", "-l software=x+1",
        "-l place=scatter:excl,select=9", "-P a00 -A lab", "-v NOT_SET", "-S /opt/none/ksh", "-d /home/someone/none",
        "-u someone", "-W site_attribute=1", "-W stagein=a@far:/b", "-W depend=afterok:123456.head",
        "-o /lustre/someone/$PBS_JOBID.out -j oe", "-N a:b",
    ],
    "bsub": [
        "-W 4320", "-W 70:05", "-R rusage[mem=5]", "-R 'rusage[mem=900G]'", "-R span[hosts=1] -n 64", "-q long # why",
        "-R 'span[hosts=1] select[mem>9000] rusage[mem=9000]'", '-J "3.run[1-3]"', "-n 256 -R span[ptile=16]",
        "-nnodes 100", "-gpu num=4:mode=exclusive_process:gmodel=V100",
        "-R 'select[avx512 && model==XeonGold]' -R rusage[matlab=1]", "-P proj -G group",
        "-B -N -u someone@example.org", "-L /bin/csh", "-cwd /site/someone/%J", "-m 'hostA hostB' -x", "-M 900GB",
        "-oo /site/someone/%J.out -eo /site/someone/%J.err", "-XF -k /ckpt -Q all", "-w done(earlier)",
        "-w ended(123456)", "-R '1*{mem>1} + 8*{mem>2}' -n 9", "-R affinity[core(32)] -n 4", "-U course -clusters far",
    ],
}  # fmt: skip
PREFIXES = {"sbatch": "#SBATCH", "qsub": "#PBS", "bsub": "#BSUB"}


def write(site, command, header, *lines):
    return site.script("job.sh", f"{PREFIXES[command]} {header}", *lines)


def await_all(site):
    wait_for(lambda: not site.out("squeue", "-h"), 100)
    return site.out("sacct", "-nPX", "-o", "State").splitlines()


@pytest.mark.parametrize("command", HEADERS)
def test_every_valid_script_runs(site, command):
    for number, header in enumerate(HEADERS[command]):
        site.run(command, "--rehearse", write(site, command, header, f"touch {site.work}/ran-{number}"))
    assert set(await_all(site)) == {"COMPLETED"}
    assert [header for at, header in enumerate(HEADERS[command]) if not (site.work / f"ran-{at}").exists()] == []
    assert site.mail() == []


@pytest.mark.parametrize(
    ("command", "header"),
    [
        ("sbatch", "--mem = 8G"),
        ("sbatch", "--mem=1.5G"),
        ("sbatch", "\u2013N 1"),
        ("sbatch", "--tme=10"),
        ("sbatch", "--gres=gpu:many:more:most"),
        ("qsub", "\u2013l nodes=1"),
        ("qsub", "-N two words"),
        ("qsub", "-l mem=lots"),
        ("bsub", "-W 1:00:00"),
        ("bsub", "-w 'done('"),
    ],
)
def test_a_malformed_one_is_still_refused(site, command, header):
    site.refusal(command, "--rehearse", write(site, command, header, "true"))
    assert "rehearse" not in site.at_terminal(command, "job.sh")


@pytest.mark.parametrize(
    ("command", "header"),
    [
        ("sbatch", "-p gpu"),
        ("sbatch", "--gres=lscratch:1"),
        ("sbatch", "-N 9"),
        ("sbatch", "--bb=x"),
        ("qsub", "-q long"),
        ("qsub", "-l jobfs=1gb"),
        ("qsub", "-u someone"),
        ("bsub", "-n 99"),
        ("bsub", "-XF"),
    ],
)
def test_without_it_the_job_is_refused_and_a_person_is_told_of_it(site, command, header):
    assert "rehearse" not in site.refusal(command, write(site, command, header, "true"))[1]
    assert "--rehearse would run it" in site.at_terminal(command, "job.sh")
    assert site.out("sacct", "-n") == ""


def test_nodes_become_logical_ones_and_the_error_file_says_what_changed(site):
    site.configure(cpus=4, memory="4G")
    header = "-p gpu -N 2 --ntasks-per-node=32 -c 4 --mem=200G --gres=gpu:4 -o out -e err"
    steps = ["set -e", "module load gcc", "ml fftw", "srun -N 2 -n 64 -c 4 --gpus-per-task=1 printenv SLURMD_NODENAME"]
    site.run("sbatch", "-W", write(site, "sbatch", header, *steps), env={"STINT_REHEARSE": "1"})
    assert sorted(site.read("out").split()) == ["127.0.0.1"] * 2 + ["127.0.0.2"] * 2
    assert [line.removeprefix(LEAD) for line in site.read("err").splitlines()][:-1] == [
        "the partition 'gpu' is 'local' here",
        "tasks: 4 in place of 64",
        "CPUs on each node: 2 in place of 128",
        "memory on each node: 2G in place of 200G",
        "GPUs on each node: 0 in place of 4",
        "its 2 nodes are logical ones, all on this machine",
        "there is no module here, so 'module load gcc' did nothing",
        "there is no ml here, so 'ml fftw' did nothing",
    ]
    assert site.read("err").splitlines()[-1].startswith(f"{LEAD}the step has 2 node(s), 4 task(s)")


def test_it_takes_its_share_of_the_machine_from_other_jobs(site):
    first = site.submit("--rehearse", "-N", 8, "--wrap", "touch started; sleep 100")
    site.await_file("started")
    assert site.queue(site.submit("--wrap", "true"), "%T %r") == "PENDING Resources"
    assert site.queue(first, "%D") == "4"


def test_configured_logical_nodes_and_gpus_are_used(site):
    site.configure("nodes = 2\ngpus = 1")
    line = "echo $SLURM_JOB_NUM_NODES $SLURM_NTASKS $SLURM_GPUS_PER_NODE $CUDA_VISIBLE_DEVICES"
    assert site.play("--rehearse", "-N9", "-n90", "--gpus-per-node=4", "-e/dev/null", "--wrap", line) == "2 4 1 0\n"


def test_the_host_files_of_pbs_and_lsf_shrink_too(site):
    site.configure(cpus=4)
    header = "-l select=2:ncpus=36:mpiprocs=36 -W block=true -o pbs"
    site.run("qsub", "--rehearse", write(site, "qsub", header, "cat $PBS_NODEFILE"))
    site.run(
        "bsub", "--rehearse", "-K", "-N", "-o", "lsf", "-e", "err", "-n", 64, "-R", "span[ptile=32]", "blaunch echo"
    )
    assert site.read("pbs").split() == ["127.0.0.1"] * 2 + ["127.0.0.2"] * 2
    assert site.read("lsf") == "\n" * 4


@pytest.mark.parametrize("first_line", ["#!/bin/bash -l", "#!/bin/sh", "#!/bin/sh -l", "#!/opt/site/bin/bash", ""])
@pytest.mark.parametrize("command", PREFIXES)
def test_module_is_there_in_any_shell(site, command, first_line):
    (site.work / "job.sh").write_text(f"{first_line}\n{PREFIXES[command]} -o out\nset -e\nmodule purge\n")
    site.run(command, "--rehearse", "job.sh")
    assert await_all(site) == ["COMPLETED"]


def test_a_real_module_is_not_hidden(site):
    (site.bin / site.script("module", 'echo "real $*"')).symlink_to(site.work / "module")
    (site.work / "module").chmod(0o755)
    assert site.play("--rehearse", "--wrap", "module load x") == "real load x\n"


def test_a_job_that_it_submits_is_rehearsed_too(site):
    site.play("--rehearse", "--export=NONE", "--wrap", "sbatch -p far -o inner --wrap 'echo ran'")
    assert await_all(site) == ["COMPLETED"] * 2
    assert site.read("inner").endswith("ran\n")


def test_srun_by_itself_says_what_changed(site):
    done = site.run("srun", "--rehearse", "-p", "far", "-n", 50, "echo")
    assert done.stdout == "\n\n"
    assert re.search(f"{LEAD}tasks: 2 in place of 50", done.stderr)


def test_it_never_goes_to_the_shells_cloud(cloud, azure):
    cloud.run("sbatch", "--rehearse", "-W", "-p", "f16s", "-o", "out", "--wrap", "echo $SLURM_CLUSTER_NAME")
    assert cloud.read("out").splitlines()[-1] == "local"
    assert azure.jobs() == []
