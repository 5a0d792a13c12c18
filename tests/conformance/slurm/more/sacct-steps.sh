# Each step has its own name, task count and exit code; the worst is the derived code.
. "$CASE_LIB"

script job.sh 'srun -J first true' 'srun -n 1 /bin/sh -c "exit 3"' 'srun -n 1 -J last true'
submit -J demo -n 2 -o /dev/null job.sh; finish; accounted 5
acct -P -o JobID,JobName,NTasks,State,ExitCode,DerivedExitCode | anon
sacct -n -P -j "$job.1" -o JobID,State | anon
sacct -n -P -j "$job.batch" -o JobID,State | anon
