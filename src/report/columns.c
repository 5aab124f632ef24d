#include "report/columns.h"

#include <math.h>

/* Every reader has one signature, and few need all of it. */
#define READER(name) \
    static struct tb_value name(const struct tb_record *record, __attribute__((unused)) size_t offset, \
                                __attribute__((unused)) struct tb_text *scratch)

static const void *member(const void *object, size_t offset)
{
    return (const char *)object + offset;
}

static struct tb_value text_value(const char *text)
{
    return (struct tb_value){text ? TB_VALUE_TEXT : TB_VALUE_NULL, .text = text};
}

static struct tb_value real_value(const void *object, size_t offset)
{
    double real = object ? *(const double *)member(object, offset) : NAN;
    return (struct tb_value){isfinite(real) ? TB_VALUE_REAL : TB_VALUE_NULL, .real = real};
}

READER(text)
{
    return text_value(*(const char *const *)member(record, offset));
}

READER(device_text)
{
    return text_value(*(const char *const *)member(record->device, offset));
}

READER(integer)
{
    return tb_value_integer(*(const int64_t *)member(record, offset));
}

READER(real)
{
    return real_value(record, offset);
}

READER(headline)
{
    return real_value(tb_record_headline(record), offset);
}

READER(headline_count)
{
    const struct tb_summary *summary = tb_record_headline(record);
    return summary ? tb_value_integer((int64_t)(*(const size_t *)member(summary, offset))) : text_value(NULL);
}

READER(median)
{
    return real_value(*(const struct tb_summary *const *)member(record, offset), offsetof(struct tb_summary, median));
}

READER(params)
{
    tb_point_append_params(scratch, &record->point, NULL);
    return text_value(scratch->data);
}

READER(status)
{
    return text_value(tb_result_status_name(record->status));
}

READER(metric)
{
    return text_value(tb_metric_name(record->metric));
}

READER(gates)
{
    for (const struct tb_gate_record *gate = record->gates; gate; gate = gate->next)
        tb_text_printf(scratch, "%s: %s%s", tb_gate_verdict_name(gate->verdict), gate->text, gate->next ? "; " : "");
    return text_value(scratch->data);
}

READER(peak_share)
{
    double share = tb_record_peak_share(record);
    return real_value(&share, 0);
}

READER(clock_hz)
{
    return record->clocks.min_hz > 0 ? tb_value_integer(record->clocks.min_hz) : text_value(NULL);
}

READER(warnings)
{
    tb_warnings_append_names(scratch, &record->warnings, " ");
    return text_value(scratch->data);
}

#define RECORD(name) offsetof(struct tb_record, name)
#define DEVICE(name) offsetof(struct tb_device_info, name)
#define SUMMARY(name) offsetof(struct tb_summary, name)

const struct tb_column tb_columns[] = {
    {"host", text, RECORD(host), "The machine's name"},
    {"device", device_text, DEVICE(id), "The device's id"},
    {"device_name", device_text, DEVICE(name), "The driver's name for the device"},
    {"id", text, RECORD(id), "The result's id"},
    {"suite", text, RECORD(suite), "The suite's name"},
    {"case", text, RECORD(case_name), "The case's name"},
    {"variant", text, RECORD(variant), "The variant's name"},
    {"params", params, 0, "The point, as in the id"},
    {"status", status, 0, "One of the statuses above"},
    {"metric", metric, 0, "wall or kernel: the clock of the next ten columns"},
    {"median_ns", headline, SUMMARY(median), "The median of the rounds' medians"},
    {"ci_low_ns", headline, SUMMARY(ci_low), "The low end of its 95% interval"},
    {"ci_high_ns", headline, SUMMARY(ci_high), "The high end"},
    {"mean_ns", headline, SUMMARY(mean), "The mean of all samples"},
    {"stddev_ns", headline, SUMMARY(stddev), "Their standard deviation"},
    {"min_ns", headline, SUMMARY(min), "The fastest"},
    {"max_ns", headline, SUMMARY(max), "The slowest"},
    {"p95_ns", headline, SUMMARY(p95), "Their 95th percentile"},
    {"samples", headline_count, SUMMARY(count), "How many were taken"},
    {"rounds", headline_count, SUMMARY(rounds.count), "In how many processes"},
    {"wall_ns", median, RECORD(wall_ns), "Median wall time, whatever the metric"},
    {"kernel_ns", median, RECORD(kernel_ns), "Median kernel time, whatever the metric"},
    {"upload_ns", real, RECORD(upload_ns), "Median time of a pass's uploads"},
    {"download_ns", real, RECORD(download_ns), "Median time of a pass's downloads"},
    {"bytes_per_s", real, RECORD(bytes_per_s), "The case's bytes over median_ns"},
    {"flops_per_s", real, RECORD(flops_per_s), "The case's flops over median_ns"},
    {"speedup", real, RECORD(speedup), "The first variant's median_ns over this one's"},
    {"checks", integer, RECORD(checks), "How many checks were evaluated"},
    {"bytes_up", integer, RECORD(counters.bytes_up), "Bytes uploaded in one pass"},
    {"bytes_down", integer, RECORD(counters.bytes_down), "Bytes downloaded in one pass"},
    {"launches", integer, RECORD(counters.launches), "Kernels launched in one pass"},
    {"allocations", integer, RECORD(counters.allocations), "Device allocations in one pass"},
    {"peak_device_bytes", integer, RECORD(counters.peak_device_bytes), "The most device memory held"},
    {"backend", device_text, DEVICE(backend), "The device's backend"},
    {"driver", device_text, DEVICE(driver), "The driver's version"},
    {"gates", gates, 0, "Each gate's verdict and text"},
    {"message", text, RECORD(message), "Why it did not pass"},
    {"peak_share", peak_share, 0, "bytes_per_s over the device's peak, where it is device memory's"},
    {"clock_hz", clock_hz, 0, "The lowest clock that was read while timing"},
    {"warnings", warnings, 0, "The warnings' names, separated by spaces"},
};

const size_t tb_column_count = TB_COUNT(tb_columns);
