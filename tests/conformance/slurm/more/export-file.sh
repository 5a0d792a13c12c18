# --export-file takes the job's environment from NUL-separated assignments.
. "$CASE_LIB"

export MINE=secret
printf 'ONE=a,b\0TWO=two\nlines\0' >vars
play --export-file=vars --wrap 'echo "$ONE|$TWO|${MINE-unset}"'
