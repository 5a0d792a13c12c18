"""Measures stint beside real Slurm and amlhpc. Run it with ./dev bench."""
