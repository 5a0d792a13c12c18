# suspend stops a job's processes and resume continues them.
. "$CASE_LIB"

submit -o /dev/null --wrap "echo \$\$ >pid; $gate"; await test -e started
try scontrol resume "$job" | anon 'job '
try scontrol suspend "$job"; q '%T %t'
await grep -E '^State:\s+[TD]' "/proc/$(<pid)/status"; echo stopped
squeue -h -j "$job" -o 'in the default view: %t'
try scontrol resume "$job"; q %T
touch go; finish; q %T
held --wrap true; try scontrol suspend "$job" | anon 'job '
