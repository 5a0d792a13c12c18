# scontrol update changes a pending job's resources, times and files.
. "$CASE_LIB"

held -t 20 --mem=100 --wrap true
change() { scontrol update JobId="$job" "$1"; echo "$1: $(show "$2")"; }
change TimeLimit-=5 TimeLimit
change TimeLimit=10:00 TimeLimit
change MinMemoryNode=200 MinMemoryNode
change NumTasks=2 NumTasks
change Nice=50 Nice
change Requeue=0 Requeue
change StartTime=2037-01-02T03:04:05 EligibleTime
change Name=renamed JobName
change StdOut=/dev/null StdOut
scontrol update job "$job" comment=spaced; q %k
try scontrol update JobId="$job" TimeLimit=soon
