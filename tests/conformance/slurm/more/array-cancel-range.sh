# scancel takes ranges and lists of pending tasks.
. "$CASE_LIB"

held -a 1-10 --wrap true
left() { squeue -h -r -j "$job" -o %K | sort -n | xargs; }
try scancel "${job}_[2-4]"; left
try scancel "${job}_[6,8]" "${job}_10"; left
squeue -h -j "$job" -o %i | anon
try scancel "$job"; echo "left: [$(left)]"
