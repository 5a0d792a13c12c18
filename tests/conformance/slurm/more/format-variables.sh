# Variables set the default formats, and options beat them.
. "$CASE_LIB"

submit -J demo -o /dev/null --wrap true; finish; accounted 2
SQUEUE_FORMAT='%j:%t' squeue -t all -j "$job"
SQUEUE_FORMAT='%j:%t' squeue -t all -j "$job" -o %T
SQUEUE_FORMAT2='Name:|,State:' squeue -t all -j "$job"
SQUEUE_STATES=all squeue -h -j "$job" -o %T
SACCT_FORMAT=JobName,State acct -X -P
SACCT_FORMAT=JobName,State acct -X -P -o ExitCode
SINFO_FORMAT='%a:%D' sinfo | head -n 2
