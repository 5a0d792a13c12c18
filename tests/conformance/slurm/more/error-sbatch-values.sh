# More values and combinations that sbatch refuses.
. "$CASE_LIB"

for options in --mem=lots '--mem=1G --mem-per-cpu=1G' -c0 -n0 --nodes=2-1 --nodes=x \
    --kill-on-invalid-dep=maybe --mail-type=SOMETIMES --distribution=sideways --exclusive=sometimes --gres=no-such-gres:1; do
    echo "$options"; try sbatch -H $options --wrap true
done
script job.sh true; try sbatch -H --wrap true job.sh
