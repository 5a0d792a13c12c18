# requeuehold puts a running job back as held.
. "$CASE_LIB"

script job.sh 'echo "run ${SLURM_RESTART_COUNT-0}"' '[[ $SLURM_RESTART_COUNT ]] || { touch started; exec sleep 60; }'
submit --requeue -o out job.sh; await test -e started
try scontrol requeuehold "$job"; await is %T PENDING; q '%r|%Q'; show Restarts
sleep 2; scontrol release "$job"; scontrol update JobId="$job" StartTime=now
finish; cat out; q %T
