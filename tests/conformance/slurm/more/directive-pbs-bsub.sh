# The #PBS and #BSUB options that sbatch translates.
. "$CASE_LIB"

directive() { script job.sh "$@" true; held job.sh; }
directive '#PBS -l nodes=1:ppn=2,walltime=1:30:00' '#PBS -l mem=200mb'; q '%C %l %m'
directive '#PBS -t 1-3'; q %i | anon
directive '#PBS -J 4-5'; q %i | anon
directive '#PBS -o pbs.out' '#PBS -e pbs.err'; show StdOut StdErr | sed "s#$PWD#.#g"
directive '#BSUB -n 2' '#BSUB -W 90' '#BSUB -o lsf.out'; q '%C %l'; show StdOut | sed "s#$PWD#.#"
