"""The machine that runs the work: its progress display, memory, threads and cluster."""
