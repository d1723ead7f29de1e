# yaml-language-server: $schema=pipeline.schema.json
# Daily retention of an app. Each night, `--set date=...` folds one day's file into the state.
# The default takes all days, which is a backfill: files that the state has seen are skipped.
variables:
  date: "*"
  state: ../out/mobile/state

sources:
  - path: ../fixtures/pipelines/mobile/${date}.csv
    user: device_id

retention:
  daily:
    start: install
    periods: 3
    by: os
    lag: 1d
    state: ${state}
