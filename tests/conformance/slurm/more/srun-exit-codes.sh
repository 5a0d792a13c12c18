# srun returns the highest exit code, or 128 plus the signal, and names the task.
. "$CASE_LIB"

script job.sh 'srun sh -c "exit \$((SLURM_PROCID * 7))"; echo "exit $?"' \
    'srun sh -c "exit \$((4 - SLURM_PROCID))" 2>/dev/null; echo "exit $?"' \
    'srun -n 1 sh -c "kill -KILL \$\$"; echo "exit $?"' \
    'srun -n 1 sh -c "kill -TERM \$\$"; echo "exit $?"' \
    'srun -n 1 no-such-program 2>err; echo "exit $?"; grep -o "execve.*" err' \
    'touch plain; srun -n 1 ./plain 2>/dev/null; echo "exit $?"' \
    'srun; echo "exit $?"'
play -n 2 job.sh | sed -E 's/error: [^ ]+: task/error: NODE: task/' | grep -vE 'Terminating|Force Terminated'
