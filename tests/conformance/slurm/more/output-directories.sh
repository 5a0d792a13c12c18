# Missing output directories are created; a job whose output cannot be opened fails without running.
. "$CASE_LIB"

submit -J demo -o 'logs/%x/out' --wrap 'echo ran'; finish; cat logs/demo/out
touch plain; submit -o plain/out --wrap 'touch ran'; finish
q %T; [[ -e ran ]] || echo "did not run"
