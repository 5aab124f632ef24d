# shellcheck shell=bash
# Shared by the command-line tests, which run on PoCL alone, whatever else the machine has.
# shellcheck source=../tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

pocl_library=$(cat /etc/OpenCL/vendors/*pocl*.icd 2>/dev/null | head -n 1)
# shellcheck disable=SC2034 # For the tests.
bad_icd=$TB_BUILD_DIR/tests/cli/.libs/bad_icd.so
unset OCL_ICD_FILENAMES POCL_DEVICES NO_COLOR
export LC_ALL=C CUDA_VISIBLE_DEVICES=-1 ZE_AFFINITY_MASK=99
ulimit -c 0

# use_drivers [LIBRARY...]: makes these the only OpenCL drivers, in this order.
use_drivers() {
    local library count=0
    rm -rf vendors
    mkdir vendors
    for library in "$@"; do
        count=$((count + 1))
        echo "$library" >"vendors/$count.icd"
    done
    export OCL_ICD_VENDORS=$PWD/vendors
}

use_pocl() {
    [[ $pocl_library ]] || skip "PoCL is not installed"
    use_drivers "$pocl_library"
}

# Prints another path to PoCL, through the new link `lib`. It links the folder, since PoCL's plug-ins lie beside it.
link_pocl() {
    local path=$pocl_library
    [[ $path == /* ]] || path=$(PATH=$PATH:/sbin ldconfig -p | awk '/libpocl\.so/ && !found++ { print $NF }')
    ln -s "$(dirname "$path")" lib
    echo "$PWD/lib/${path##*/}"
}

# write_suite CASE...: writes s.json. By default a case adds 1 to each element of x, checks that, and is timed briefly.
write_suite() {
    local IFS=,
    local cases="$*"
    cat >s.json <<EOF
{ "defaults": {
    "arrays": { "x": { "type": "i32", "length": 64, "init": "3 * i" } },
    "code": "kernel void k(global int *x) { x[get_global_id(0)] += 1; }",
    "tasks": [ { "kernel": "k", "global": 64, "args": ["x"] } ],
    "check": [ { "expect": "x", "equals": "x[i] + 1" } ],
    "timing": { "max_time": "5ms" } },
  "cases": [ $cases ] }
EOF
}

# expect_run CODE [OPTION...]: runs s.json for one round, unless an option says otherwise, and saves r.json.
expect_run() {
    expect_exit "$1" "$TBENCH" run s.json -b opencl --rounds 1 -o r.json "${@:2}"
}

# expect_statuses STATUS...: of the results in r.json.
expect_statuses() {
    expect_json r.json "[.results[].status] | join(\" \") == \"$*\""
}

# expect_no_text FILE TEXT
expect_no_text() {
    ! grep -qF -- "$2" "$1" || fail "$1 has \"$2\":"$'\n'"$(cat "$1")"
}

# expect_line FILE EXTENDED_REGEX
expect_line() {
    grep -qE -- "$2" "$1" || fail "$1 has no line like $2:"$'\n'"$(cat "$1")"
}
