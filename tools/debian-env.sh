#!/usr/bin/env bash
# Build a QIIME 2 development environment in $1 from Debian 12's packages and PyPI.
set -euo pipefail
venv=$1
source "$(dirname "$0")/env-common.sh"

apt_install qiime q2cli q2-types python3-venv libopenblas0-pthread chromium

echo "Creating $venv and installing this package, its libraries and the test tools with pip."
/usr/bin/python3 -m venv --clear --system-site-packages "$venv"
# Debian's QIIME 2 2022.11 needs the upper bounds; numba needs a newer coverage than Debian's.
"$venv/bin/python" -m pip install --quiet \
    'numpy<1.25' 'scipy<1.11' 'pandas<2' 'coverage>=7.6' --editable '.[test]'

# /usr/bin/qiime cannot see the virtual environment.
write_launcher "$venv"
