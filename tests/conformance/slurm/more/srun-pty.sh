# --pty gives the task a terminal (run under script from util-linux).
. "$CASE_LIB"

script task.sh '[[ -t 0 && -t 1 && -t 2 ]] && echo terminal || echo "no terminal"' 'exit 6'
try srun -Q bash task.sh | grep -v error
mkfifo keys
command script -qec 'srun -Q --pty bash task.sh' /dev/null <>keys >screen; echo "exit $?"
grep -ao '[a-z ]*terminal' screen
