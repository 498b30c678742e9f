# joblib for a sweep that writes a folder, and otherwise this process
n_jobs: -1
