# --batch signals only the script; --full signals its steps as well.
. "$CASE_LIB"

script task.sh 'trap "touch task-USR1" USR1' 'trap "touch task-USR2" USR2' "$gate"
script job.sh 'trap "touch script-USR1" USR1' 'trap "touch script-USR2" USR2' \
    '(trap "" USR1 USR2; exec srun bash task.sh) &' 'until wait; do :; done'
submit -o /dev/null job.sh; await test -e started
try scancel --batch --signal=USR1 "$job"; await test -e script-USR1; sleep 0.5; echo *-USR*
try scancel --full -s SIGUSR2 "$job"; await test -e script-USR2 -a -e task-USR2; echo *-USR*
