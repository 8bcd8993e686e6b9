name: hookspan
description: Check, inspect and test a project's agent hooks, or score an implementation of hooks
branding: { icon: shield, color: green }

inputs:
  subject:
    description: An implementation to score, such as `profile:agent.toml`. Without it, the project's hooks are checked
  directory:
    description: The project's folder, or the one in which the subject's paths start
    default: .
  binary:
    description: An installed hookspan. Without it, the action's own version is built with cargo
  deny-warnings:
    description: Whether a warning of `check` fails the step
    default: "false"
  test-on:
    description: The real agents on PATH on which to run the project's tests too, such as `claude,codex`
  dialect:
    description: Whose cases the subject plays
  level:
    description: "`core` or `extended`; by default both"
  baseline:
    description: The file of the subject's known failures
  min-score:
    description: The lowest score that passes, from 0 to 100

outputs:
  reports:
    description: For a subject, the folder with report.json, report.html, report.xml and badge.svg
    value: ${{ steps.run.outputs.reports }}

runs:
  using: composite
  steps:
    - id: run
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/run.sh"'
      env:
        INPUT_SUBJECT: ${{ inputs.subject }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_DENY_WARNINGS: ${{ inputs.deny-warnings }}
        INPUT_TEST_ON: ${{ inputs.test-on }}
        INPUT_DIALECT: ${{ inputs.dialect }}
        INPUT_LEVEL: ${{ inputs.level }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_MIN_SCORE: ${{ inputs.min-score }}
