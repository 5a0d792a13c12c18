# sinfo -o and -O fields, headers and filters.
. "$CASE_LIB"

idle() { [[ $(sinfo -h -N -o %t | head -n 1) == idle ]]; }
await idle; partition=$(sinfo -h -o %P | sed -n 's/\*$//p')
sinfo -p "$partition" -o '%a|%D|%c|%t|%T|%A|%F|%C|%E'
sinfo -p "$partition" -o '[%8a] [%.8a] [%.2T]'
sinfo -p "$partition" -O 'Available,CPUs:6,StateLong:.8' | sed 's/$/$/'
sinfo -o '%P|%R|%l|%L|%m|%e|%N|%n|%G|%f|%O|%z' | head -n 1
sinfo -h -p "$partition" -t idle -o %D
try sinfo -h -t down,drain -o %N
try sinfo -h -p no-such-partition
sinfo -R | xargs
