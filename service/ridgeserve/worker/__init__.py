"""The training worker: a parent that holds leases, and a child process for each job."""
