# A step waits for busy CPUs unless it has --overlap.
. "$CASE_LIB"

script task.sh "$gate"
submit --mem=100 -o /dev/null --wrap 'srun bash task.sh; until [ -e end ]; do sleep 0.1; done'; await test -e started
try srun --jobid="$job" --overlap echo overlapped
srun --jobid="$job" touch waited 2>/dev/null &
sleep 1; [[ -e waited ]] || echo "still waiting"
touch go; wait; ls waited; touch end; finish
