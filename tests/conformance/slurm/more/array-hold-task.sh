# One task of an array can be held while the others run.
. "$CASE_LIB"

submit -a 1-3 --begin=now+1hour -o /dev/null --wrap 'touch ran$SLURM_ARRAY_TASK_ID'
try scontrol uhold "${job}_2"; q '%t %r' "${job}_2"
scontrol update JobId="$job" StartTime=now; await test -e ran1 -a -e ran3; echo ran*
try scontrol release "${job}_2"; finish; echo ran*
