"""What numerical code stands on: arrays, compiled kernels, threads, workers and memory."""
