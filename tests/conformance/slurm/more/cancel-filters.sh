# scancel selects by name, state and user; all filters must match.
. "$CASE_LIB"

a=a$$-$RANDOM b=b$$-$RANDOM
submit -J "$a" -o /dev/null --wrap "$gate"; running=$job; await test -e started
held -J "$a" --wrap true; pending=$job
held -J "$b" --wrap true
states() { echo "$(q %t "$running") $(q %t "$pending") $(q %t)"; }
try scancel -t RUNNING -n "$b"; states
try scancel --state=PD --name="$a"; states
try scancel -u "$(id -un)" --jobname="$b"; states
try scancel --me -n "$a"; finish "$running"; states
