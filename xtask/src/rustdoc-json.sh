#!/bin/sh
# Stands in for rustdoc, and writes the JSON that cargo-semver-checks reads. The variable is set
# here because cargo would build the dependencies again if it saw it.
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Z unstable-options --output-format json \
    --document-private-items --document-hidden-items --cap-lints allow
