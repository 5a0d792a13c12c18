# What scancel says about unknown jobs, signals and states.
. "$CASE_LIB"

try scancel 60000000
try scancel -s USR1 60000000
try scancel -s NOSUCH 60000000
try scancel -t sleepy 60000000
try scancel -n "nothing$$"
