# --kill-on-invalid-dep=yes cancels a job that can never run, and so on down a chain.
. "$CASE_LIB"

held -o /dev/null --wrap 'exit 1'; first=$job
submit -d "afterok:$first" --kill-on-invalid-dep=yes --wrap 'touch ran'; second=$job
submit -d "afterok:$second" --kill-on-invalid-dep=yes --wrap 'touch ran'
scontrol release "$first"; finish
q '%T %r' "$second"; q '%T %r'; echo "files: $(ls | wc -l)"
