# --no-shell leaves an allocation that srun --jobid can use until it is cancelled.
. "$CASE_LIB"

job=$(salloc --no-shell -n 2 -J kept 2>&1 | sed -n 's/.*Granted job allocation //p'); submitted+=("$job")
q '%j %T %C'; show BatchFlag
srun --jobid="$job" -n 2 sh -c 'echo "step $SLURM_STEP_ID rank $SLURM_PROCID"' | sort
srun --jobid="$job" -n 1 printenv SLURM_STEP_ID SLURM_JOB_ID | sed "2s/^$job\$/JOB/"
scancel "$job"; finish
try srun --jobid="$job" true | anon '[Jj]ob ' | anon =
