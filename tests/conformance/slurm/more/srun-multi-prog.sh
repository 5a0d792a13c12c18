# --multi-prog gives each rank its own command, with %t and %o filled in.
. "$CASE_LIB"

printf '%s\n' '# rank command' '1 echo second %t %o' "0 echo 'the first' %t" >each.conf
printf '%s\n' '0-1 echo range %t' >range.conf
printf '%s\n' '0 echo zero' '* echo rest %t %o' >rest.conf
printf '%s\n' '0 echo zero' >short.conf
script job.sh 'for conf in each range rest; do srun -l --multi-prog $conf.conf | sort; done' \
    'srun --multi-prog range.conf extra | sort' 'srun --multi-prog short.conf 2>/dev/null; echo "exit $?"'
play -n 2 job.sh
