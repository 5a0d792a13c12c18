# A script that dies of a signal shows it after the colon of the exit code.
. "$CASE_LIB"

script job.sh 'kill -USR1 $$'
submit -o /dev/null job.sh; finish; accounted 2
show JobState ExitCode
acct -n -P -o JobID,State,ExitCode | anon
