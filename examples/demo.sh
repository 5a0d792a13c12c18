#!/usr/bin/env bash
# Counts the primes below ten million with an array job, and sums the counts in a job that waits for it.
# It needs `stint` on PATH, and leaves nothing behind.
set -euo pipefail
examples=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
folder=$(mktemp -d)
export STINT_HOME=$folder/state STINT_CLUSTER=local
trap 'stint scancel --me; stint controller stop; rm -rf "$folder"' EXIT
cd "$folder"
cp "$examples"/{count-primes,sum-counts}.sh .

show() {
    printf '\n$ %s\n' "$*" >&2
    "$@"
}

eval "$(stint env)"
count=$(show sbatch --parsable count-primes.sh)
echo "$count"
sum=$(show sbatch --parsable --dependency="afterok:$count" --kill-on-invalid-dep=yes sum-counts.sh)
echo "$sum"
show squeue
while [[ -n $(squeue --noheader) ]]; do sleep 0.2; done
show cat total.txt
show sacct --allocations --format=JobID,JobName%12,State,ExitCode,Elapsed,AllocCPUS
