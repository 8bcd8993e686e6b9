#!/bin/sh
# Starts the binary of this platform's package, which npm puts beside this one or inside it.
here=$(dirname "$(readlink -f "$0")")
for binary in "$here"/node_modules/@hookspan/*/hookspan "$here"/../@hookspan/*/hookspan; do
  [ -x "$binary" ] && exec "$binary" "$@"
done
echo 'hookspan: its binary is not installed. Install again with optional dependencies, on Linux or macOS.' >&2
exit 2
