#!/usr/bin/env bash
# The command at the top of the bundle. With `python3 -m`, a checkout in the current folder would hide the bundle's files.
bundle=$(dirname "$(readlink -f "$0")")
PYTHONPATH=$bundle${PYTHONPATH:+:$PYTHONPATH} exec python3 "$bundle/scripts/gpu_check/__main__.py" "$@"
