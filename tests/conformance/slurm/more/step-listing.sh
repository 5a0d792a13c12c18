# squeue -s and scontrol show step list a running step.
. "$CASE_LIB"

script task.sh "$gate"
submit -n 2 -J outer -o /dev/null --wrap 'srun -n 1 -J inner bash task.sh'; await test -e started
squeue -s -j "$job" | head -n 1
squeue -h -s -j "$job" -o '%i %j' | grep -v extern | anon | sort
squeue -h --steps="$job.0" -o '%i %A' | anon
scontrol show step "$job.0" | grep -oE '\b(StepId|State|Nodes|Tasks|Name)=[^ ]*' | anon StepId= | xargs
