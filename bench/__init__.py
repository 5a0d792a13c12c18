"""Measures stint beside real Slurm. Run it with ./dev bench."""
