# The spellings of --begin.
. "$CASE_LIB"

start() { submit --begin="$1" --wrap true; q %S; }
for time in 2037-01-02 2037-01-02T03:04 2037-01-02T03:04:05 01/02/37 010237; do echo "$time: $(start "$time")"; done
for time in 16:00 16:00:30 4:30pm midnight noon fika teatime tomorrow; do echo "$time: $(start "$time" | cut -d T -f 2)"; done
for time in now+600 now+600seconds now+10minutes now+1hour now+2days now+1weeks; do
    at=$(start "$time")
    echo "$time: $((($(date -d "$at" +%s) - $(date +%s) + 30) / 60)) minutes"
done
for time in soon 25:00 now+1fortnight; do try sbatch -H --begin="$time" --wrap true; done
