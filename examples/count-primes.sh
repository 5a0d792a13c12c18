#!/bin/bash
#SBATCH --job-name=count
#SBATCH --array=0-9
#SBATCH --time=5
#SBATCH --output=count-%a.txt

# Each task takes a million numbers. A prime is its own only factor.
first=$((SLURM_ARRAY_TASK_ID * 1000000))
seq "$first" $((first + 999999)) | factor | awk 'NF == 2 { primes++ } END { print primes }'
