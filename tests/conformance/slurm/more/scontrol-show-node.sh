# show node and sinfo follow the CPUs and memory that jobs hold.
. "$CASE_LIB"

node=$(sinfo -h -N -o %N | head -n 1)
report() {
    scontrol -o show node "$node" | grep -oE '\b(CPUAlloc|CPUTot|AllocMem|State)=[^ +]*' | xargs
    sinfo -h -N -n "$node" -o '%t %T %C' | head -n 1
}
idle() { [[ $(sinfo -h -N -o %t | head -n 1) == idle ]]; }
await idle; report
submit --mem=100 -o /dev/null --wrap "$gate"; await test -e started; report; rm started
submit --mem=200 -o /dev/null --wrap "$gate"; await test -e started; report
