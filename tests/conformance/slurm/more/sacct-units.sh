# --units and --noconvert change how memory is printed.
. "$CASE_LIB"

submit -c 2 --mem=1536M -o /dev/null --wrap true; first=$job
submit -c 2 --mem-per-cpu=512 -o /dev/null --wrap true; finish "$first"; finish
for job in "$first" "$job"; do
    accounted 2
    for option in -X --units=K --units=M --units=G --noconvert; do
        echo "$option: $(acct -X -n -P "$option" -o ReqMem) $(acct -X -n -P "$option" -o AllocTRES | tr , '\n' | grep -E '^(cpu|mem|node)=' | xargs)"
    done
done
