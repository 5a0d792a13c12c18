# Output files are truncated unless --open-mode=append is given.
. "$CASE_LIB"

for option in --open-mode=append --open-mode=truncate --comment=default; do
    echo old >out; echo old >err
    submit "$option" -o out -e err --wrap 'echo new; echo new-error >&2'; finish
    echo "$option:" $(cat out err)
done
