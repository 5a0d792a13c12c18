# squeue selects by name, state, user and partition.
. "$CASE_LIB"

a=a$$-$RANDOM b=b$$-$RANDOM
held -J "$a" --comment=first --wrap true
held -J "$b" --comment=second --wrap true
held -J "$b" --comment=cancelled --wrap true; scancel "$job"
list() { echo "$1:" $(squeue -h -S i -o %k "${@:2}"); }
list name -n "$a"
list names --name="$a,$b"
list 'part of a name' -n "${a%-*}"
list states -n "$b" -t pending,CA
list running -n "$b" --states=R
list me --me -n "$b"
list user -u "$(id -un)" -n "$b"
list uid --user="$(id -u)" -n "$b"
list partition -p "$(q %P)" -n "$b"
try squeue -h -j 60000000
try squeue -h -j "$job,60000000"
