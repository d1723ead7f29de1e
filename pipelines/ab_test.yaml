# yaml-language-server: $schema=pipeline.schema.json
# An A/B test: a table of assignments gives each user's arm, and each arm is compared with the control.
sources:
  - path: ../fixtures/pipelines/signup.csv
    user: user_id

events:
  attributes: ../fixtures/pipelines/arms.csv
  attributes_id: user_id
  attributes_time: assigned

funnels:
  conversion: &by_arm
    step: [form, signup]
    within: 1h
    by: arm
    compare: {arm: control}
  errors:
    <<: *by_arm
    step: [form, form_error]
