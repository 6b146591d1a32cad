# Shared by the environment scripts.

apt_install() {
    local package missing=() sudo=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    echo "Installing with apt: ${missing[*]}"
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
}

site_packages() {
    "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
}

# Into the environment $1, the pure Python packages that follow it.
unpack_from_sid() (
    environment=$1
    shift
    apt_install debian-archive-keyring
    echo "Unpacking $* from Debian sid into $environment; the system is not changed."
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    chmod 755 "$work"
    mkdir -p "$work/lists/partial" "$work/cache/archives/partial"
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" \
        >"$work/sources.list"
    sid=(-qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
    apt-get "${sid[@]}" update
    (cd "$work" && apt-get "${sid[@]}" download "$@")
    for deb in "$work"/*.deb; do dpkg-deb -x "$deb" "$work/root"; done
    "$environment/bin/python" -m compileall -q "$work/root/usr/lib/python3" >/dev/null
    cp -rp "$work"/root/usr/lib/python3/dist-packages/* "$(site_packages "$environment")"
)

write_launcher() {
    printf '#!%s\nfrom q2cli.__main__ import qiime\n\nif __name__ == "__main__":\n    qiime()\n' \
        "$(realpath "$1")/bin/python" >"$1/bin/qiime"
    chmod +x "$1/bin/qiime"
}
