# shellcheck shell=bash
# For tests that do something to a run while it is going.
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# It says when it has begun, in the only way that a kernel can be seen from outside: the file that setup saves.
endless='"code": "kernel void k(volatile global int *x) { while (x[0] >= 0) x[1] = 1; }",
         "setup": [{"save": "x", "file": "begun.npy"}]'

# wait_until COMMAND...
wait_until() {
    for ((try = 0; try < 600; try++)); do
        if "$@"; then return; fi
        sleep 0.05
    done
    fail "gave up waiting for: $*"
}

# running_here NAME: prints the ids of such processes. They are known by their folder, which is this test's own.
running_here() {
    local process
    for process in /proc/[0-9]*; do
        if [[ $process/cwd -ef . ]] && grep -qsx "$1" "$process/comm"; then echo "${process#/proc/}"; fi
    done
}

nothing_runs_here() {
    [[ -z $(running_here "$1") ]]
}

workers() {
    running_here tbench-worker
}

no_workers() {
    nothing_runs_here tbench-worker
}

# start COMMAND...: in the background, with its id in `pid`. It is killed if the test ends first.
start() {
    "$@" &
    pid=$!
    trap 'jobs -p | xargs -r kill -KILL 2>/dev/null || true' EXIT
}

# Leaves the supervisor's id in `pid`, with its worker in the second of three cases.
start_endless_run() {
    write_suite '{"name": "a"}' "{\"name\": \"endless\", $endless}" '{"name": "c"}'
    rm -f begun.npy
    start "$TBENCH" run s.json -b opencl -o r.json "$@" >stdout 2>stderr
    wait_until test -e begun.npy
}

# expect_ending CODE [PID]
expect_ending() {
    local code=0
    wait "${2:-$pid}" || code=$?
    [[ $code == "$1" ]] || fail "exit code $code, not $1: $(cat stderr)"
}
