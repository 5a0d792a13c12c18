# A step starts in srun's directory unless --chdir is given; --export limits its variables.
. "$CASE_LIB"

mkdir sub other
script task.sh 'echo "A=${A-unset} B=${B-unset} C=${C-unset} rank $SLURM_PROCID"'
script job.sh 'export A=a B=b' 'srun --chdir="$PWD/other" pwd -P' '(cd sub; srun pwd -P)' \
    'for list in NONE A ALL,C=c B,C=c; do srun --export=$list /bin/bash task.sh; done' \
    'SLURM_EXPORT_ENV=NONE srun /bin/bash task.sh' 'SLURM_EXPORT_ENV=NONE srun --export=ALL /bin/bash task.sh'
play job.sh | sed "s#$PWD#.#"
