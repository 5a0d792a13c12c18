# sattach --layout and sstat describe a running step.
. "$CASE_LIB"

script task.sh 'touch up$SLURM_PROCID' "$gate"
submit -n 2 -o /dev/null --wrap 'srun bash task.sh'; await test -e up0 -a -e up1
try sattach --layout "$job.0" | sed -E 's/(nodes|Node 0) \([^)]*\)/\1 (NODE)/'
sstat -P -j "$job.0" -o JobID,NTasks | anon
sstat -n -p -a -j "$job" -o JobID,NTasks | grep -v extern | anon | sort
sstat -P -j "$job.0" -o AveCPU,AveRSS,MaxRSS,MaxVMSize | head -n 1
try sattach --layout "$job.9" | tail -n 1
