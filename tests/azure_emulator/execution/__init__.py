"""Runs jobs: queues, nodes, their processes and their data."""
