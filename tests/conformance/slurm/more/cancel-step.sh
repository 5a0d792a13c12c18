# Cancelling a step lets the script carry on.
. "$CASE_LIB"

script job.sh 'srun sh -c "touch started; exec sleep 60" 2>/dev/null' '(($? > 128)) && echo "killed by a signal"' 'srun echo next'
submit -o out job.sh; await test -e started
try scancel "$job.0"; finish; cat out; accounted 4
acct -n -P -o JobID,State | anon | sed -E 's/by [0-9]+/by UID/'
