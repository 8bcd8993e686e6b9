#!/bin/sh
# Runs $TRACED, and writes every function that it enters to $TRACE.
exec valgrind --quiet --tool=callgrind --demangle=no --compress-strings=no --callgrind-out-file="$TRACE" "$TRACED" "$@"
