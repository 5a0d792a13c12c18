"""Azure Batch: accounts, pools, jobs and tasks, and the running of them. Its routes are in services/batch_*.py."""
