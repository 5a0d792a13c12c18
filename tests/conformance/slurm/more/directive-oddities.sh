# Several options on a line, tabs, trailing comments, escapes and no shell expansion.
. "$CASE_LIB"

directive() { script job.sh "$@" true; held job.sh; q '[%j] [%k] %c'; }
directive '#SBATCH -J one -c 2 --comment=three'
directive $'#SBATCH\t-J\ttabs  '
directive '#SBATCH -J name # -c 2'
directive '#SBATCH -J name#tail'
directive '#SBATCH -J name\#tail'
directive '#SBATCH -J $HOME --comment=~/*'
directive '#SBATCH-J tight'
directive '#SBATCH' '#SBATCH # nothing' '#SBATCH -J later'
directive '#SBATCH -J' '#SBATCH next-line'
script job.sh '#SBATCH -J "unclosed' true; try sbatch -H job.sh | tail -n 1
script job.sh '#SBATCH --time = 5' true; try sbatch -H job.sh
