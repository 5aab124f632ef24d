# For scripts/bench. The input is a tbench report; $bare holds the bare API's medians, one for each run and device.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
def figure: if . >= 100 then round else (. * 1000 | round) / 1000 end;

.results as $results
| .devices[] as $device
| ($results | map(select(.device == $device.id and .wall_ns) | {key: .id, value: .}) | from_entries) as $timed
| ($bare | map(select(.device == $device.id)) | group_by(.id) | map({key: .[0].id, value: (map(.median_ns) | median)})
   | from_entries) as $floor
| def headline: .[.metric + "_ns"].median;

  # Each result of one variant, against the result whose id has another in its place.
  def against($case; $variant; $other):
    $timed[] | select((.id | startswith($case + "/")) and .variant == $variant)
    | . as $result
    | $timed[.id | sub("/" + $variant + "/"; "/" + $other + "/")] // empty
    | [$result.id, (headline / ($result | headline) | figure), "x the speed of " + $other];

  "\n\($device.id): \($device.name), \($device.driver)",
  ( against("dft/transform"; "tuned"; "textbook"),
    ($timed[] | select(.id | startswith("dft/transform/tuned")) | [.id, (.flops_per_s / 1e9 | figure), "GFLOP/s"]),
    against("copy_out/same bytes"; "ranged"; "whole"),
    against("batches/stream"; "overlapped"; "serial"),
    ($timed[] | select(.id | startswith("batches/stream/overlapped/")) | $floor["both ways/size=\(.params.size)"] as $both
     | select($both) | [.id, ($both / .wall_ns.median | figure), "x the speed of bare copies both ways at once"]),
    against("resize/growth"; "resize"; "realloc"),
    against("resize/growth"; "resize_in_place"; "realloc"),
    against("native"; "portable"; "native"),
    ($timed[] | select($floor[.id]) | [.id, ($floor[.id] / .wall_ns.median | figure), "x the speed of the bare API"])
  | "  \(.[0] + " " * (62 - (.[0] | length))) \(.[1]) \(.[2])" )
