# salloc runs a command inside an allocation, returns its code and releases the job.
. "$CASE_LIB"

script inner.sh 'echo "$SLURM_JOB_ID" >id' 'echo "$SLURM_JOB_NAME $SLURM_NTASKS ${SLURM_STEP_ID-no step}"' 'srun printenv SLURM_PROCID | sort' 'exit 5'
try salloc -n 2 -J shell bash inner.sh | grep -vE 'Pending job|queued and|has been allocated|Waiting for|are ready' | sed -E 's/allocation [0-9]+/allocation N/'
job=$(<id); finish; accounted 2; acct -n -P -o JobID,JobName,State,ExitCode | anon
try salloc -Q printenv SLURM_JOB_NAME
