# Worker processes on this machine
n_jobs: -1
