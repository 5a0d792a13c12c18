# What scontrol says about unknown jobs, nodes and partitions, and jobs already over.
. "$CASE_LIB"

try scontrol show job 60000000
for verb in hold release requeue; do try scontrol "$verb" 60000000; done
try scontrol update JobId=60000000 Comment=x
try scontrol show node no-such-node
try scontrol show partition no-such-partition
try scontrol show nonsense
try scontrol hold
submit -o /dev/null --wrap true; finish
try scontrol hold "$job" | anon 'job '
try scontrol update JobId="$job" TimeLimit=1 | anon 'job '
