"""`python run_experiment.py CONFIG ...` is `textsvm run CONFIG ...`."""

import sys

from textsvm.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
