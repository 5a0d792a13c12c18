"""What is asked of a release's stored files: once when they are recorded, and then of every later build."""

from pathlib import Path

RELEASES = Path(__file__).parent
# Jobs remember their folders, so the files are always seen here, in a private mount.
PLACE = Path("/mnt")

ACCOUNTS = (
    "JobID,Cluster,JobName,Account,Partition,State,ExitCode,Submit,Start,End,Timelimit,AllocTRES,TotalCPU,MaxRSS,"
    "ConsumedEnergyRaw,Comment,WorkDir,NodeList"
)
READINGS = {
    "accounts": f"sacct -M all -S 2000-01-01 --duplicates -Po {ACCOUNTS}",
    "queue": "squeue -o '%i %j %T %r %E %l'",
    "script": "scontrol write batch_script 1 -",
    "seff": "seff 1",
    "sweeps": "ARM_CLOUD_METADATA_URL=$(cat cloud-url) stint usage -M lab --offline --sweeps --long --format csv"
    " | cut -d, -f-27",  # later releases add columns at the end
    "months": "stint usage -M local --offline --by month --format csv",
    "stored-run": "stint export perun_results/true.hdf5 csv >/dev/null && cat perun_results/true*.csv",
}
