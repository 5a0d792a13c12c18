#!/bin/sh
# This script was created by sbatch --wrap.

touch started; for i in $(seq 6000); do [ -e go ] && break; sleep 0.05; done; exit 7
