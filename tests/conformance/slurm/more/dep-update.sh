# scontrol update replaces a dependency, but refuses a circular one.
. "$CASE_LIB"

held --wrap true; a=$job
held -d "afterok:$a" --wrap true; b=$job
held --wrap true
try scontrol update JobId="$job" Dependency="afterany:$b"; show Dependency | sed "s/:$b/:B/"
try scontrol update JobId="$a" Dependency="afterok:$job" | sed "s/job $a/job A/"
q %E "$a"
try sbatch -H -d afterok:60000000 --wrap true
