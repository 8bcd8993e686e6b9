#!/usr/bin/env bash
# The one step of the GitHub Action. Inputs come as variables, so that none is ever read as code.
set -euo pipefail

if [[ -z ${INPUT_BINARY:-} ]]; then
  # In the project's folder, its rust-toolchain.toml and its settings for cargo would count.
  (cd -- "$GITHUB_ACTION_PATH" && cargo install --quiet --locked --path cli --root "$RUNNER_TEMP/hookspan")
  INPUT_BINARY=$RUNNER_TEMP/hookspan/bin/hookspan
fi
if ! HOOKSPAN_BIN=$(command -v -- "$INPUT_BINARY"); then
  echo "::error::The input \`binary\` names no program. Install hookspan first, or leave the input out."
  exit 2
fi
[[ $HOOKSPAN_BIN == /* ]] || HOOKSPAN_BIN=$PWD/$HOOKSPAN_BIN
export HOOKSPAN_BIN
workspace=$PWD
cd -- "${INPUT_DIRECTORY:-.}" || exit 2

# One failure does not hide the next, and the worst status is the step's.
worst=0
run() {
  local status=0
  "$HOOKSPAN_BIN" "$@" || status=$?
  worst=$((status > worst ? status : worst))
}

# What hooks and subjects print is text, and no command to the runner.
as_text() {
  local token=$RANDOM$RANDOM$RANDOM$RANDOM
  echo "::stop-commands::$token"
  "$@" 2>&1
  echo "::$token::"
}

check_project() {
  local project=$PWD strictness=()
  [[ ${INPUT_DENY_WARNINGS:-} != true ]] || strictness=(--deny-warnings)
  # An annotation names its file from the root of the repository.
  cd -- "$workspace"
  run -C "$project" check --format github ${strictness[@]+"${strictness[@]}"}
  cd -- "$project"
  as_text run -C . status
  [[ ! -e .hookspan/pack ]] || as_text run pack --check
  if [[ -e hookspan-tests.toml || -n ${INPUT_TEST_ON:-} ]]; then
    as_text run -C . test --on "reference${INPUT_TEST_ON:+,$INPUT_TEST_ON}"
  else
    echo "::notice::No test was run, since there is no hookspan-tests.toml. \`hookspan test --init\` writes one."
  fi
}

# shellcheck disable=SC2329 # as_text calls it.
play() {
  run conformance --format json "--subject=$INPUT_SUBJECT" \
    ${INPUT_DIALECT:+"--dialect=$INPUT_DIALECT"} ${INPUT_LEVEL:+"--level=$INPUT_LEVEL"} \
    ${INPUT_BASELINE:+"--baseline=$INPUT_BASELINE"} ${INPUT_MIN_SCORE:+"--min-score=$INPUT_MIN_SCORE"} \
    --html "$1/report.html" --junit "$1/report.xml" --badge "$1/badge.svg" > "$1/report.json"
}

score_subject() {
  local reports totals
  reports=$(mktemp -d "$RUNNER_TEMP/hookspan-reports.XXXXXX")
  as_text play "$reports"
  ((worst < 2)) || return 0
  echo "reports=$reports" >> "$GITHUB_OUTPUT"
  totals=$("$HOOKSPAN_BIN" conformance --merge "$reports/report.json" \
    ${INPUT_BASELINE:+"--baseline=$INPUT_BASELINE"} ${INPUT_MIN_SCORE:+"--min-score=$INPUT_MIN_SCORE"}) || true
  as_text echo "$totals"
  # Indented, it is a block of code in Markdown.
  printf '## Hook conformance\n\n    %s\n' "${totals//$'\n'/$'\n'    }" >> "$GITHUB_STEP_SUMMARY"
}

if [[ -n ${INPUT_SUBJECT:-} ]]; then score_subject; else check_project; fi
exit "$worst"
