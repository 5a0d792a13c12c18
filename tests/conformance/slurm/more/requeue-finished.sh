# A finished job can be requeued; sacct -D lists both runs.
. "$CASE_LIB"

submit --requeue -o out --open-mode=append --wrap 'echo "run ${SLURM_RESTART_COUNT-0}"; [ "$SLURM_RESTART_COUNT" ]'
finish; accounted 2; q %T; sleep 2
try scontrol requeue "$job"; q %T
sleep 2; scontrol update JobId="$job" StartTime=now; finish; cat out
reads() { [[ $(acct -n -P -X -o State) == COMPLETED ]]; }
await reads; echo "runs: $(acct -n -X -D -o JobID | wc -l)"
