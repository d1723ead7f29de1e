# yaml-language-server: $schema=pipeline.schema.json
# An app's whole log, each night. The store takes in the files that are new, however late they come, and each only once.
variables:
  logs: ../fixtures/pipelines/mobile # or s3://BUCKET/FOLDER
  state: ../out/nightly/store

state: ${state}

sources:
  - path: ${logs}
    user: device_id

funnels:
  opening:
    step: [install, open]
    within: 3d
    by: os

retention:
  daily:
    start: install
    periods: 3
