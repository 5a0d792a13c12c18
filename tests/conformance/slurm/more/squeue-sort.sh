# -S sorts by several fields, with - for descending.
. "$CASE_LIB"

held -J b -t 30 --comment=1 --wrap true
held -J c -t 5 --comment=2 --wrap true
held -J a -t 30 --comment=3 --wrap true
ids=$(IFS=,; echo "${submitted[*]}")
for order in i -i j -j l,j -l,-j +l,-i; do echo "$order:" $(squeue -h -j "$ids" --sort="$order" -o %j); done
echo SQUEUE_SORT: $(SQUEUE_SORT=-j squeue -h -j "$ids" -o %j)
