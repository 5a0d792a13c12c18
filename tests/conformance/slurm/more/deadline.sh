# A job that cannot end by its --deadline is refused; one that misses it ends as DEADLINE.
. "$CASE_LIB"

held -t 5 --deadline=2037-01-02T03:04:05 --wrap true; show Deadline
try sbatch -H -t 60 --deadline=now+10minutes --wrap true
try sbatch -H --deadline=someday --wrap true
held --wrap true
submit -t 1 --deadline=now+62 -d "afterok:$job" --wrap 'touch ran'
sleep 3; scontrol update JobId="$job" Dependency=; finish
q '%T %t %r'; echo "files: $(ls | wc -l)"
