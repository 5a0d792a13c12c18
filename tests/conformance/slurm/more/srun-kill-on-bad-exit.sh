# With -K one failed task ends the others; with -K0 they run on.
. "$CASE_LIB"

script task.sh '((SLURM_PROCID)) || { sleep 0.3; exit 3; }' 'sleep "$1"; echo survived'
script job.sh 'srun -K0 bash task.sh 1; echo "exit $?"' 'srun --kill-on-bad-exit bash task.sh 30 || echo failed'
play -n 2 -e /dev/null job.sh
