#!/bin/bash
#SBATCH --job-name=sum
#SBATCH --time=1
#SBATCH --output=total.txt

awk '{ total += $1 } END { print total, "primes below ten million" }' count-*.txt
