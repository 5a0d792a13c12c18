"""PBS's and LSF's commands beside Slurm's, all of them stint's own."""

from bench.measurements import Sizes, fill_queue, medians, script
from bench.report import Ratio, Row, seconds
from bench.systems import fresh_stint


def dialects(sizes: Sizes) -> list[Row]:
    job = script("true")
    with fresh_stint() as stint:
        stint.occupy()
        submitters = (
            stint.sbatch(job),
            stint.command("qsub", "-j", "oe", "-o", "/dev/null", job),
            stint.command("bsub", "-o", "/dev/null", job),
        )
        sbatch, qsub, bsub = medians(sizes.command_rounds, *(command.time for command in submitters))
    with fresh_stint() as stint:
        fill_queue(stint, job, sizes.pending_jobs)
        listers = (stint.command(name).time for name in ("squeue", "qstat", "bjobs"))
        squeue, qstat, bjobs = medians(sizes.listing_rounds, *listers)
    load = f"{sizes.pending_jobs:,} pending"
    return [
        Row("qsub", seconds, qsub, "sbatch", sbatch, Ratio(1.55)),
        Row("bsub", seconds, bsub, "sbatch", sbatch, Ratio(1.55)),
        Row(f"qstat, {load}", seconds, qstat, "squeue", squeue, Ratio(2)),
        Row(f"bjobs, {load}", seconds, bjobs, "squeue", squeue, Ratio(2)),
    ]


BENCHMARKS = {dialects.__name__: dialects}
