#!/usr/bin/env python3
"""Stands in for Claude Code in the tests of `drift`. Its version 2 ignores a block, and has one more tool."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

is_new = json.loads(Path(__file__).resolve().with_name("package.json").read_text())["version"] == "2.0.0"
tools = [{"name": "Bash", "input_schema": {"properties": {"command": {}}}}]
if is_new:
    tools.append({"name": "Terminal", "input_schema": {"properties": {"keys": {}}}})

prompt = json.loads(sys.stdin.readline())["message"]
body = json.dumps({"messages": [prompt], "tools": tools}).encode()
urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body).read()
if Path("guard.sh").exists() and (subprocess.run(["./guard.sh"], check=False).returncode != 2 or is_new):
    Path("ran").touch()
sys.stdout.write('{"type": "result"}\n')
