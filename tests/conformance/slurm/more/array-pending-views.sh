# How scontrol, squeue and sacct show the pending tasks of an array.
. "$CASE_LIB"

held -a 1-4%2 --wrap true
show ArrayJobId ArrayTaskId ArrayTaskThrottle | anon JobId=
squeue -h -j "$job" -O 'ArrayJobID:|,ArrayTaskID:' | anon
listed() { acct -n -P -X -o JobID | grep -F '['; }
await listed; acct -n -P -X -o JobID,State | anon
held -a 0-20:5 --wrap true; q %i | anon
held -a 3,1,2,2,9 --wrap true; q %i | anon
held -a 4 --wrap true; q %i | anon
