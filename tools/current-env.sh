#!/usr/bin/env bash
# Build an environment in $1 with the newest Python, framework (rachis) and libraries.
# q2cli and q2-types are not on PyPI, so they are unpacked from Debian sid.
set -euo pipefail
venv=$1
tools=$(dirname "$0")
source "$tools/env-common.sh"

apt_install chromium

echo "Creating $venv and installing rachis, this package and the test tools with pip."
"python$(cat .python-version)" -m venv --clear "$venv"
"$venv/bin/python" -m pip install --quiet --requirement "$tools/current-requirements.txt" \
    --editable '.[test]'
unpack_from_sid "$venv" q2cli q2-types
cp "$tools/qiime2_on_rachis.py" "$(site_packages "$venv")/qiime2.py"
write_launcher "$venv"
