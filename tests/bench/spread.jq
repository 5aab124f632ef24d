# For scripts/bench-spread: how far whole runs agree. The input is an array of their reports, and $bare holds the
# baseline's {id, run, median_ns}.
# For each result over 100 us: the standard deviation of the runs' headline medians over their mean, the same for the
# rounds of a run, whether each run's interval covers the median of all, and whether a run far from that had a warning.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
def mean: add / length;
def deviation: mean as $mean | (map(pow(. - $mean; 2)) | add / (length - 1) | sqrt) / $mean;
def percent: "\(. * 1e4 | round / 100)%";

def kind:
  if .metric == "kernel" then "kernel time"
  elif .counters.allocations > 0 then "wall time, with allocations"
  elif .counters.bytes_up + .counters.bytes_down > 0 then "wall time, with transfers"
  else "wall time, other" end;

def warned: any(.warnings[].name; IN("noisy", "not_settled"));

def judge:
  map(.[.metric + "_ns"]) as $times | ($times | map(.median)) as $medians | ($medians | median) as $overall
  | {id: .[0].id, kind: (.[0] | kind), $overall,
     deviation: ($medians | deviation),
     between_rounds: ($times | map(.rounds | deviation) | median),
     range: (($medians | max - min) / $overall),
     strays: map(select(.[.metric + "_ns"].median / $overall - 1 | fabs > 0.05) | warned),
     covered: ($times | map(if .ci_low <= $overall and $overall <= .ci_high then 1 else 0 end) | mean)};

def summary($name):
  "\($name): \(length) results; deviation \(map(.deviation) | median | percent) (median), \(map(.deviation) | max | percent) at most,"
  + " under 1% in \(map(select(.deviation < 0.01)) | length); range under 1% in \(map(select(.range < 0.01)) | length);"
  + " rounds deviate \(map(.between_rounds) | median | percent); intervals cover \(map(.covered) | mean | percent);"
  + " \([.[].strays[] | select(.)] | length) of \([.[].strays[]] | length) medians over 5% astray had a warning";

# Where the bare API's medians spread as widely as tbench's, the cause is the machine.
def beside_bare:
  . as $result | $bare | map(select(.id == $result.id)) | group_by(.run) | map(map(.median_ns) | median)
  | select(length > 1)
  | "\($result.id): deviation \($result.deviation | percent), and the bare API's \(deviation | percent)";

[.[].results[] | select(.wall_ns)] | group_by([.device, .id]) | map(select(length > 1) | judge | select(.overall > 1e5))
| (group_by(.kind)[] | summary(.[0].kind)), summary("all"), (.[] | beside_bare)
