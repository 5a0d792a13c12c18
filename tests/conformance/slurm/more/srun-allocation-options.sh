# On its own, srun passes its options to the job; --immediate gives up on a full node.
. "$CASE_LIB"

try srun -Q -t 7 -c 2 --mem=100 --comment=note sh -c 'squeue -h -j "$SLURM_JOB_ID" -o "%j %l %C %m %k %T"'
try srun -Q -p no-such-partition true
submit -c 2 -o /dev/null --wrap "$gate"; await test -e started
try srun -Q --immediate=1 touch ran
[[ -e ran ]] || echo "did not run"
