import re

from driving import PROGRAMS, TOOLS, final_account


def test_dependent_rules_run_as_jobs(site):
    done = site.run(
        *(TOOLS / "snakemake", "--snakefile", PROGRAMS / "Snakefile", "--executor", "slurm", "--jobs", 2),
        *("--default-resources", "mem_mb=1000", "runtime=5"),
        # Not less: the plugin adds ten seconds after each poll that finds no job finished.
        *("--slurm-init-seconds-before-status-checks", 5),
        env={"XDG_CACHE_HOME": str(site.work / "cache")},
        timeout=280,
    )
    assert (site.work / "root.txt").read_text() == "13\n"
    jobs = re.findall(r"submitted with SLURM jobid (\d+)", done.stdout + done.stderr)
    assert sorted(final_account(site, job, "Comment,AllocCPUS", "-X") for job in jobs) == [
        ["rule_root|1"],
        ["rule_square_wildcards_12|1"],
        ["rule_square_wildcards_5|1"],
        ["rule_total|2"],
    ]
    for job in jobs:
        assert site.account(job, "JobID,State") == [f"{job}{step}|COMPLETED" for step in ("", ".batch", ".0")]
