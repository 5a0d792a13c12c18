# %1 runs one task at a time, and scontrol update raises the limit.
. "$CASE_LIB"

submit -a 1-4%1 -o /dev/null --wrap "touch up\$SLURM_ARRAY_TASK_ID; $gate"; await test -e up1
throttled() { q %r | grep -x JobArrayTaskLimit; }
await throttled; q '%i %t %r' | anon | sort
scontrol update JobId="$job" ArrayTaskThrottle=2 >/dev/null; await test -e up2
q '%i %t' | anon | sort
touch go; finish; echo up*
