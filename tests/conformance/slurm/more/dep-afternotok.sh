# afternotok runs after a failure or a cancellation, and never after a success.
. "$CASE_LIB"

held -o /dev/null --wrap 'exit 1'; bad=$job
held -o /dev/null --wrap true; good=$job
held --wrap true; cancelled=$job
submit -d "afternotok:$good" --kill-on-invalid-dep=no --wrap 'touch after-good'; stuck=$job
submit -d "afternotok:$cancelled" -o /dev/null --wrap 'touch after-cancelled'; other=$job
submit -d "afternotok:$bad" -o /dev/null --wrap 'touch after-bad'
scancel "$cancelled"; scontrol release "$good,$bad"; finish; finish "$other"
await is %r DependencyNeverSatisfied "$stuck"; ls
