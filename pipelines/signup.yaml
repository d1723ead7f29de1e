# yaml-language-server: $schema=pipeline.schema.json
# A sign-up flow: where people leave, what they did instead, and who got stuck in the form.
sources: ../fixtures/pipelines/signup.csv

funnels:
  signup:
    step: [visit, form, signup, verify]
    within: 1d
    context: all

patterns:
  stuck:
    pattern: (form form_error){2,}
    scope: session
