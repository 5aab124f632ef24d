# shellcheck shell=bash
# shellcheck source=../cli/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cli/common.sh"

unset TBENCH_SUITES

# stage TARGET FOLDER: `make install` or `uninstall` into the folder. The build is shared with other tests, so what is
# configured in it stays as it is.
stage() {
    env -u MAKEFLAGS make -s -C "$TB_BUILD_DIR" "$1" DESTDIR="$2"
}

# Installs into $root, for all the tests of a file, and sets $program.
install_once() {
    root=$(mktemp -d)
    trap 'rm -rf "$root"' EXIT
    local log
    if ! log=$(stage install "$root" 2>&1); then
        echo "Bail out! make install failed: ${log//$'\n'/ }"
        exit 1
    fi
    program=$(find "$root" -name tbench -type f -perm -u+x)
}

# installed PATH_PATTERN: prints the one file that matches.
installed() {
    find "$root" -path "$1" | grep . || fail "nothing like $1 was installed" >&2
}

# From the overview, so that the tests follow the tables.
commands() {
    "$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p'
}

# options_of COMMAND
options_of() {
    "$program" "$1" --help | sed -n '/^Options:/,$s/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p'
}
