# shellcheck shell=bash
# Suites at and past the limits, for limits.test and scripts/bench-suites. Each function prints one.

# repeat COUNT FORMAT [SEPARATOR]: each @ in FORMAT becomes the number of its turn.
repeat() {
    awk -v count="$1" -v format="$2" -v separator="${3-,}" 'BEGIN {
        parts = split(format, part, "@")
        for (turn = 1; turn <= count; turn++) {
            printf "%s%s", (turn > 1 ? separator : ""), part[1]
            for (k = 2; k <= parts; k++) printf "%d%s", turn, part[k]
        }
    }'
}

one_case() {
    printf '{"cases": [{"name": "c", %s' "$1"
    cat
    printf '%s}]}' "$2"
}

# ---- With COUNT results ----

readonly KERNEL='"timing": false, "code": "kernel void k(global int *x) { x[get_global_id(0)] += 1; }"'

# work LENGTH
work() {
    printf '"arrays":{"x":{"type":"i32","length":%s,"init":"i"}},"tasks":[{"kernel":"k","global":4,"args":["x"]}]' "$1"
}

as_points() {
    repeat "$1" @ | one_case "$KERNEL, $(work '"4 + n % 2"'), \"params\": {\"n\": [" ']}'
}

as_variants() {
    repeat "$1" '"v@": {"let": {"n": @}}' | one_case "$KERNEL, $(work '"4 + n % 2"'), \"variants\": {" '}'
}

as_cases() {
    printf '{"defaults": {%s}, "cases": [' "$KERNEL"
    repeat "$1" "{\"name\":\"c@\",$(work 4)}"
    printf ']}'
}

# product COUNT EXCLUDE: of three parameters with COUNT values each.
product() {
    local values
    values=$(repeat "$1" @)
    one_case "\"params\": {\"a\": [$values], \"b\": [$values], \"c\": [$values]}, \"exclude\": \"$2\"" '' </dev/null
}

# ---- Past a limit. The name of each, and what its refusal says. ----

# shellcheck disable=SC2034 # For those who source this.
declare -rA REFUSALS=(
    [large_file]='larger than the limit of 16 MiB'
    [deep_json]='nesting is deeper than the limit of 64'
    [deep_steps]='nesting is deeper than the limit of 64'
    [deep_expression]='nesting is deeper than the limit of 64'
    [many_points]='more results than the limit of 100000'
    [many_variants]='than the limit of 100000 results'
    [many_cases]='than the limit of 100000 results'
    [many_digits]='more values than the limit of 3000000'
    [many_numbers]='more results than the limit of 100000'
    [many_units]='more results than the limit of 100000'
    [many_candidates]='the limit is 2000000 before exclude'
    [many_late_survivors]='more results than the limit of 100000'
    [many_threads]='from 1 to the limit of 256'
    [long_sum]='limit of 50000000 operations'
    [nested_sums]='limit of 50000000 operations'
    [sum_at_each_point]='limit of 50000000 operations'
)

large_file() { head -c $((16 << 20)) /dev/zero | tr '\0' ' ' | one_case '"tags": []' ''; }
deep_json() { head -c $((16 << 20)) /dev/zero | tr '\0' '['; }
deep_steps() { repeat 100000 '[{"for": "k", "to": 1, "do": ' '' | one_case '"steps": ' "[]$(repeat 100000 '}]' '')"; }
deep_expression() { head -c 16000000 /dev/zero | tr '\0' '(' | one_case '"requires": "' '"'; }
many_points() { as_points 100001; }
many_variants() { as_variants 100001; }
many_cases() { as_cases 100001; }
many_digits() { yes 1, | head -n 8000000 | tr -d '\n' | one_case '"params": {"n": [' ']}'; }
many_numbers() { repeat 2200000 @ | one_case '"params": {"n": [' ']}'; }
many_units() { repeat 1500000 '"@k"' | one_case '"params": {"n": [' ']}'; }
many_candidates() { product 10000 'a != b || b != c'; }
many_late_survivors() { product 125 'a * 125 + b < 14900 || c < 1'; }
many_threads() { one_case '"threads": 257' '' </dev/null; }
long_sum() { one_case '"params": {"n": "sum(t, 0, 1e18, 1)"}' '' </dev/null; }
nested_sums() { one_case "\"exclude\": \"$(repeat 12 'sum(t@, 0, 40, ' '')1$(repeat 12 ')' '')\"" '' </dev/null; }
sum_at_each_point() { product 100 'sum(t, 0, 1e6, sin(t + a)) < 9'; }
