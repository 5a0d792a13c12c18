# More -o and -O fields, with their headers.
. "$CASE_LIB"

script job.sh true
held -J demo -n 2 -t 10 --mem=300 --nice=7 --no-requeue -o "$PWD/out" -e "$PWD/err" "$PWD/job.sh"
{
    squeue -j "$job" -o '%A|%c|%m|%d|%y|%E|%f|%e|%K|%o|%Z|%n|%x|%v|%W|%b'
    squeue -j "$job" -O 'NumTasks:|,NumNodes:|,cpus-per-task:|,MinMemory:|,TimeUsed:|,TimeLeft:|,Requeue:|,RestartCnt:|,BatchFlag:'
    squeue -j "$job" -O 'StdIn:|,StdOut:|,StdErr:|,WorkDir:|,Command:|,exit_code:|,ReasonList:|,Nice:'
} | anon | sed "s#$PWD#.#g"
q %V | tr 0-9 9
