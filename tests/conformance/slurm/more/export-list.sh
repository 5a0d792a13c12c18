# An --export list passes only what it names; ALL in front adds to the whole environment.
. "$CASE_LIB"

export A=a B=b
script job.sh 'echo "A=${A-unset} B=${B-unset} C=${C-unset} list=${SLURM_EXPORT_ENV-unset}"'
for list in A A,C=c=d ALL,C=c ALL NIL; do play --export="$list" job.sh; done
SBATCH_EXPORT=B play job.sh
