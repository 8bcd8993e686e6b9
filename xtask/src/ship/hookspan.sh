#!/bin/sh
':' /*
# This file is both a shell script and JavaScript. A shell starts the binary without the cost of Node,
# and Yarn runs every package's program with Node. npm puts the binary's package beside this one or inside it.
here=$(dirname "$(readlink -f "$0")")
for binary in "$here"/node_modules/@hookspan/*"/hookspan" "$here"/../@hookspan/*"/hookspan"; do
  [ -x "$binary" ] && exec "$binary" "$@"
done
echo 'hookspan: its binary is not installed. Install again with optional dependencies, on Linux or macOS.' >&2
exit 2
*/
const binary = require.resolve(`@hookspan/${process.platform}-${process.arch}/hookspan`);
const ran = require("node:child_process").spawnSync(binary, process.argv.slice(2), { stdio: "inherit" });
if (ran.error) console.error(`hookspan: ${ran.error.message}`);
process.exitCode = ran.status ?? 2;
