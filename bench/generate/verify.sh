#!/bin/sh
# Has kernel.py judged, and prints what `tcc-kernel bench verify --json` would.
cd "$(dirname "$0")" || exit 2
call=$(mktemp .calls/XXXXXX) && cp kernel.py "$call" && mv "$call" "$call.py" || exit 2
until [ -e "$call.json" ]; do
    [ -d .calls ] || exit 2
    sleep 0.2
done
cat "$call.json"
grep -q '^  "passed": true' "$call.json"
