"""Each module here holds jobs: functions under `@job` that yield `Row`s."""
