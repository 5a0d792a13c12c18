# SLURM_TIME_FORMAT changes how squeue, scontrol and sacct print times.
. "$CASE_LIB"

submit --begin=2037-01-02T03:04:05 --wrap true
for format in standard '%d.%m.%Y %H:%M' relative; do SLURM_TIME_FORMAT=$format q %S; done
SLURM_TIME_FORMAT=%Y/%j show StartTime
scancel "$job"; accounted 1
at=$(SLURM_TIME_FORMAT=%s acct -n -P -X -o Submit)
[[ $(date -d "@$at" +%FT%T) == "$(q %V)" ]] && echo "seconds since the epoch"
