#!/usr/bin/env bash
# Build an environment in $1 with the oldest Python and libraries that users have, from conda-forge.
# Their framework is not there, so the release before it is unpacked from Debian sid.
set -euo pipefail
prefix=$(realpath -m "$1")
tools=$(dirname "$0")
source "$tools/env-common.sh"

command -v micromamba >/dev/null || {
    echo "This needs micromamba: https://mamba.readthedocs.io" >&2
    exit 1
}
apt_install chromium

echo "Creating $prefix with micromamba, and installing this package and the test tools with pip."
rm -rf "$prefix"
micromamba create --quiet --yes --prefix "$prefix" --file "$tools/oldest-environment.yml"
"$prefix/bin/python" -m pip install --quiet --editable '.[test]'
unpack_from_sid "$prefix" qiime q2cli q2-types
write_launcher "$prefix"
