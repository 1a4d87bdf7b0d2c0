#!/bin/sh
# Has kernel.py judged, and prints what `tcc-kernel bench verify --json` would.
cd "$(dirname "$0")" || exit 2
call=$(mktemp .calls/XXXXXX) && cp kernel.py "$call" && mv "$call" "$call.py" || exit 2
until [ -e "$call.json" ]; do
    [ "$(date +%s)" -le "$(cat .calls/deadline)" ] || exit 2 # the run may have been killed
    sleep 0.2
done
cat "$call.json"
grep -q '^  "passed": true' "$call.json"
