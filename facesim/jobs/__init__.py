"""A command's jobs: settings, planning, sizing, locking, resuming and launching."""
