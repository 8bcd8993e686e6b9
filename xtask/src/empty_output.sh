#!/bin/sh
# Stands in for the C compiler and the archiver in a type check: it creates their output, empty.
for argument; do
  case $argument in
    # Only Microsoft's compiler takes this option.
    '-?') exit 1 ;;
    *.o | *.a) : >> "$argument" ;;
  esac
done
