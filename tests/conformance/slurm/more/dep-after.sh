# after waits only for the other job to start; +MINUTES adds a delay.
. "$CASE_LIB"

held -o /dev/null --wrap "$gate"; first=$job
submit -d "after:$first+10" --wrap true; delayed=$job
submit -d "after:$first" -o /dev/null --wrap true
await is %r Dependency; q %E | sed "s/:$first/:FIRST/"
scontrol release "$first"; finish; q %T; q %T "$first"
q '%T %r %E' "$delayed" | sed "s/:$first/:FIRST/"
