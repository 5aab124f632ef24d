# For scripts/bench. The input is a tbench report. $pairs holds {device, id, side, turn, median_ns} for tbench and the
# bare API, and $peaks holds clpeak's {name, flops_per_s, bytes_per_s}.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
def figure: if . >= 100 then round else (. * 1000 | round) / 1000 end;
# The median's 95% interval, from order statistics, which takes six values.
def interval:
  sort | ((length - 1.96 * (length | sqrt)) / 2 | round) as $rank
  | if length < 6 then "" else "; 95% interval \(.[$rank - 1] | figure) to \(.[-$rank] | figure)" end;
def headline: .[.metric + "_ns"].median;

# Each result of one variant, against the result whose id has another in its place.
def against($case; $variant; $other):
  . as $timed
  | .[] | select((.id | startswith($case + "/")) and .variant == $variant)
  | . as $result
  | $timed[.id | sub("/" + $variant + "/"; "/" + $other + "/")] // empty
  | [$result.id, headline / ($result | headline), "x the speed of " + $other];

def against_peak($device; $start; $rate):
  ($peaks[] | select(.name == $device.name)) as $peak
  | .[] | select(.id | startswith($start)) | [.id, .[$rate] / $peak[$rate], "x clpeak's best"];

def bare_twin:
  sub("^batches/stream/overlapped/(?<size>[^,]*).*"; "both ways/\(.size)") | sub("/replayed$"; "/launched");

# The median, over the turns, of tbench's time over the bare API's in the same turn.
def against_bare($device):
  ($pairs | map(select(.device == $device.id))) as $mine
  | $mine | map(select(.side == "tbench")) | group_by(.id)[]
  | .[0].id as $id
  | map(. as $own | $mine[] | select(.side == "bare" and .turn == $own.turn and .id == ($id | bare_twin))
        | $own.median_ns / .median_ns)
  | select(length > 0)
  | [$id, median, "x the bare API's time (\(min | figure) to \(max | figure)\(interval))"];

.results as $results
| .devices[] as $device
| $results | map(select(.device == $device.id and .wall_ns) | {key: .id, value: .}) | from_entries
| "\n\($device.id): \($device.name), \($device.driver)",
  ( against("dft/transform"; "tuned"; "textbook"),
    (.[] | select(.id | startswith("dft/transform/tuned/T=f32")) | [.id, .flops_per_s / 1e9, "GFLOP/s"]),
    against_peak($device; "dft/transform/tuned/T=f32"; "flops_per_s"),
    against_peak($device; "workloads/triad/"; "bytes_per_s"),
    against("native"; "portable"; "native"),
    against("copy_out/same bytes"; "ranged"; "whole"),
    against("batches/stream"; "overlapped"; "serial"),
    against("resize/growth"; "resize"; "realloc"),
    against("resize/growth"; "resize_in_place"; "realloc"),
    against_bare($device)
  | "  \(.[0] + " " * (58 - (.[0] | length))) \(.[1] | figure) \(.[2])" )
