# --input copies a file to every task in place of srun's own stdin.
. "$CASE_LIB"

echo shared >in
script job.sh 'for input in in /dev/null; do echo "$input:"; echo piped | srun -l --input=$input cat | sort; done'
play -n 2 job.sh
