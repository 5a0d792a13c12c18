# Time windows and state lists select jobs.
. "$CASE_LIB"

name=run$$-$RANDOM
submit -J "$name" -o /dev/null --wrap true; finish; accounted 2
submit -J "$name" -o /dev/null --wrap false; finish; accounted 2; sleep 1
list() { echo "$*:" $(sacct -X -n -P -o State --name="$name" "$@" 2>&1); }
list -S now-1days
list -S 2020-01-01 -E 2020-01-02
list -S now-2hours -E now-1hours
list -S now-10minutes -E now -s CD
list -S now-10minutes -E now --state=completed,failed
list -S now-10minutes -E now -s CA,TO
list -S 010120 --allusers
sacct -X -n -P -o State -j "$job" -u "$(id -un)"
try sacct -S never
try sacct -s sleepy
