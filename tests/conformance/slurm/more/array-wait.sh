# sbatch --wait on an array exits with the highest code of its tasks.
. "$CASE_LIB"

try sbatch -Q -W -a 1-3 -o /dev/null --wrap 'touch ran$SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID == 2 ? 9 : 1))'
echo ran*
