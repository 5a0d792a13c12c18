# A script that traps SIGTERM can clean up, and the job still counts as cancelled.
. "$CASE_LIB"

script job.sh 'trap "echo cleaned >note; exit 0" TERM' 'touch started' 'while :; do sleep 0.1; done'
submit -o /dev/null job.sh; await test -e started
scancel "$job"; finish; cat note; accounted 2
acct -n -P -X -o State,ExitCode | sed -E 's/by [0-9]+/by UID/'
