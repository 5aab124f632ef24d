/* A time is taken as its excess: the logarithm of its ratio to its row's median. A fleet has up to millions of them,
 * so each bar is set for the chance that any one passes it by luck. */
#include "report/fleet_slow.h"

#include "stats/interval.h"

#include <math.h>
#include <stdlib.h>

/* The chance allowed to each of the two rules, for a whole kind. */
static const double FALSE_ALARM = 0.01;
/* A normal distribution's deviation over its median absolute deviation. */
static const double DEVIATION_PER_MAD = 1.4826;
/* The standard error of a median over that of a mean. */
static const double MEDIAN_ERROR = 1.2533;
/* How much of a suspect's excess another device's round must have to count as the same kind of event. */
static const double NEARLY = 0.7;

enum {
    MOST_DEGREES = 200, /* Student's t has all but settled by then. */
    MOST_ROUNDS = 8     /* To be looked at one by one. */
};

/* A result that looks slow. */
struct suspect {
    const struct tb_record *record;
    double excess;
    double chance; /* That a healthy device's result looks so. */
};

/* What is gathered on one device. */
struct dossier {
    struct tb_samples excesses;
    struct tb_samples of_round[MOST_ROUNDS];
    double least_round; /* The least of its rounds' median excesses. Infinite if it has no rounds. */
    bool slow_overall;
    struct suspect *suspects;
    size_t suspect_count;
};

struct yardstick {
    double noise; /* The deviation of one excess. */
    size_t degrees;
    double bar; /* An excess above this makes a suspect. */
};

/* Judges one kind. */
struct inquiry {
    struct tb_fleet *fleet;
    const struct tb_report *report;
    const struct tb_fleet_kind *kind;
    double least; /* The excess that matters. */
    struct yardstick *of_row;
    struct yardstick typical;
    size_t time_count;
    struct dossier *dossiers; /* One for each of the report's devices. */
    struct tb_samples strays; /* The rounds of all but suspects, in units of their rows' noise, sorted. */
    double *scratch;          /* Has room for a value for each device, or for each row. */
};

static double median_of(double *values, size_t count)
{
    tb_sort_rising(values, count);
    return tb_quantile(values, count, 0.5);
}

/* A deviation that a few wild values do not move. It overwrites them. */
static double spread_of(double *values, size_t count)
{
    const double median = median_of(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - median);
    return DEVIATION_PER_MAD * median_of(values, count);
}

static double excess_of(double time_ns, const struct tb_fleet_row *row)
{
    return log(fmax(time_ns, 1)) - log(fmax(row->median_ns, 1));
}

static size_t device_index(const struct inquiry *inquiry, const struct tb_record *record)
{
    return (size_t)(record->device - inquiry->report->devices);
}

/* How many of the row's first records have their times compared. */
static size_t compared_in(const struct tb_fleet_row *row)
{
    return row->timed_count >= TB_FLEET_LEAST_TIMED ? row->timed_count : 0;
}

static double reach(size_t trials, size_t degrees)
{
    return tb_student_t(1 - 2 * FALSE_ALARM / (double)trials, TB_MIN(degrees, (size_t)MOST_DEGREES));
}

/* The larger of how much devices differ and how much one device's rounds do. */
static struct yardstick measure_row(const struct tb_fleet_row *row, double *scratch)
{
    const size_t count = row->timed_count;
    for (size_t i = 0; i < count; i++)
        scratch[i] = excess_of(row->records[i]->wall_ns->median, row);
    /* Few values understate their spread. */
    struct yardstick yardstick = {spread_of(scratch, count) * (double)count / ((double)count - 0.8), count - 1, 0};
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        const struct tb_samples *rounds = &row->records[i]->wall_ns->rounds;
        scratch[known] = tb_moments_of(rounds->values, rounds->count, log).stddev;
        if (isfinite(scratch[known])) {
            yardstick.degrees += rounds->count - 1;
            known++;
        }
    }
    yardstick.noise = fmax(yardstick.noise, median_of(scratch, known));
    return yardstick;
}

static bool file_times(struct dossier *dossier, const struct tb_summary *times, const struct tb_fleet_row *row)
{
    bool filed = tb_samples_add(&dossier->excesses, excess_of(times->median, row));
    for (size_t i = 0; filed && i < TB_MIN(times->rounds.count, (size_t)MOST_ROUNDS); i++)
        filed = tb_samples_add(&dossier->of_round[i], excess_of(times->rounds.values[i], row));
    return filed;
}

static bool measure_rows(struct inquiry *inquiry)
{
    const struct tb_fleet_kind *kind = inquiry->kind;
    for (size_t i = 0; i < kind->row_count; i++) {
        const struct tb_fleet_row *row = &kind->rows[i];
        if (compared_in(row))
            inquiry->of_row[i] = measure_row(row, inquiry->scratch);
        for (size_t j = 0; j < compared_in(row); j++) {
            const struct tb_summary *times = row->records[j]->wall_ns;
            inquiry->fleet->has_single_rounds |= times->rounds.count < 2;
            if (!file_times(&inquiry->dossiers[device_index(inquiry, row->records[j])], times, row))
                return false;
        }
        inquiry->time_count += compared_in(row);
        inquiry->typical.degrees += inquiry->of_row[i].degrees;
    }
    return true;
}

/* A row that seems quieter than the typical one may be so by chance. */
static void set_bars(struct inquiry *inquiry)
{
    const struct tb_fleet_kind *kind = inquiry->kind;
    size_t count = 0;
    for (size_t i = 0; i < kind->row_count; i++) {
        if (compared_in(&kind->rows[i]))
            inquiry->scratch[count++] = inquiry->of_row[i].noise;
    }
    inquiry->typical.noise = median_of(inquiry->scratch, count);
    for (size_t i = 0; i < kind->row_count; i++) {
        struct yardstick *yardstick = &inquiry->of_row[i];
        if (!compared_in(&kind->rows[i]))
            continue;
        /* The floor keeps times that all agree from dividing by zero. */
        yardstick->noise = fmax(fmax(yardstick->noise, inquiry->typical.noise), 1e-6);
        yardstick->bar = fmax(inquiry->least, reach(inquiry->time_count, yardstick->degrees) * yardstick->noise);
    }
}

static bool is_judged(const struct inquiry *inquiry, size_t device)
{
    return inquiry->fleet->members[device].kind == inquiry->kind && inquiry->dossiers[device].excesses.count > 0;
}

/* A round is one process, whose luck with cores and pages falls on all its results alike, and so does not average out
 * over them. Gives what that alone could add to a device's typical excess. */
static double measure_rounds(const struct inquiry *inquiry)
{
    size_t count = 0;
    size_t degrees = 0;
    for (size_t i = 0; i < inquiry->fleet->member_count; i++) {
        struct dossier *dossier = &inquiry->dossiers[i];
        if (!is_judged(inquiry, i))
            continue;
        double medians[MOST_ROUNDS];
        size_t rounds = 0;
        dossier->least_round = INFINITY;
        for (; rounds < MOST_ROUNDS && dossier->of_round[rounds].count; rounds++) {
            medians[rounds] = median_of(dossier->of_round[rounds].values, dossier->of_round[rounds].count);
            dossier->least_round = fmin(dossier->least_round, medians[rounds]);
        }
        if (rounds > 1) {
            inquiry->scratch[count++] = tb_moments_of(medians, rounds, NULL).stddev / sqrt((double)rounds);
            degrees += rounds - 1;
        }
    }
    return count ? reach(count, degrees) * MEDIAN_ERROR * median_of(inquiry->scratch, count) : 0;
}

/* The first rule: a device's typical excess shows in every round, and is beyond both its own error and the way in
 * which devices differ. */
static void judge_overall(const struct inquiry *inquiry)
{
    struct tb_fleet_member *members = inquiry->fleet->members;
    double bar = fmax(inquiry->least, measure_rounds(inquiry));
    size_t count = 0;
    for (size_t i = 0; i < inquiry->fleet->member_count; i++) {
        struct tb_samples *excesses = &inquiry->dossiers[i].excesses;
        if (!is_judged(inquiry, i))
            continue;
        members[i].compared_count = excesses->count;
        inquiry->scratch[count] = median_of(excesses->values, excesses->count);
        members[i].ratio = exp(inquiry->scratch[count++]);
    }
    bar = fmax(bar, reach(count, MOST_DEGREES) * spread_of(inquiry->scratch, count));
    const double error = reach(count, inquiry->typical.degrees) * MEDIAN_ERROR * inquiry->typical.noise;
    for (size_t i = 0; i < inquiry->fleet->member_count; i++) {
        if (is_judged(inquiry, i))
            inquiry->dossiers[i].slow_overall =
                inquiry->dossiers[i].least_round > inquiry->least / 2 &&
                log(members[i].ratio) > fmax(bar, error / sqrt((double)members[i].compared_count));
    }
}

static double least_excess(const struct tb_summary *times, const struct tb_fleet_row *row)
{
    double least_ns = times->median;
    for (size_t i = 0; i < times->rounds.count; i++)
        least_ns = fmin(least_ns, times->rounds.values[i]);
    return excess_of(least_ns, row);
}

static bool is_suspect(const struct inquiry *inquiry, size_t row_index, const struct tb_summary *times)
{
    const struct tb_fleet_row *row = &inquiry->kind->rows[row_index];
    return times->rounds.count > 0 && excess_of(times->median, row) > inquiry->of_row[row_index].bar &&
           least_excess(times, row) > inquiry->least;
}

/* A lone round cannot be told from a stray, so it counts as one even if it is a suspect. */
static bool add_strays(const struct inquiry *inquiry, size_t row_index, size_t least_rounds, struct tb_samples *strays)
{
    const struct tb_fleet_row *row = &inquiry->kind->rows[row_index];
    for (size_t i = 0; i < compared_in(row); i++) {
        const struct tb_summary *times = row->records[i]->wall_ns;
        if (times->rounds.count < least_rounds ||
            inquiry->dossiers[device_index(inquiry, row->records[i])].slow_overall ||
            (times->rounds.count > 1 && is_suspect(inquiry, row_index, times)))
            continue;
        for (size_t j = 0; j < times->rounds.count; j++) {
            if (!tb_samples_add(strays, excess_of(times->rounds.values[j], row) / inquiry->of_row[row_index].noise))
                return false;
        }
    }
    return true;
}

static void sort(struct tb_samples *samples)
{
    if (samples->count)
        tb_sort_rising(samples->values, samples->count);
}

static double share_above(const struct tb_samples *sorted, double level)
{
    size_t low = 0;
    for (size_t high = sorted->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sorted->values[middle] > level)
            high = middle;
        else
            low = middle + 1;
    }
    return sorted->count ? 1 - (double)low / (double)sorted->count : 0;
}

/* Times have long tails and second modes that no deviation shows. So this asks how often healthy devices have such a
 * round, in this row or in any, and from that how often they would have nothing else. */
static double chance_of(const struct inquiry *inquiry, size_t row_index, const struct tb_summary *times,
                        const struct tb_samples *row_strays)
{
    double level = NEARLY * least_excess(times, &inquiry->kind->rows[row_index]) / inquiry->of_row[row_index].noise;
    return pow(fmax(share_above(row_strays, level), share_above(&inquiry->strays, level)), (double)times->rounds.count);
}

static bool add_suspects(const struct inquiry *inquiry, size_t row_index, const struct tb_samples *row_strays)
{
    const struct tb_fleet_row *row = &inquiry->kind->rows[row_index];
    for (size_t i = 0; i < compared_in(row); i++) {
        const struct tb_record *record = row->records[i];
        struct dossier *dossier = &inquiry->dossiers[device_index(inquiry, record)];
        const double excess = excess_of(record->wall_ns->median, row);
        if (dossier->slow_overall ? excess <= inquiry->least : !is_suspect(inquiry, row_index, record->wall_ns))
            continue;
        double chance = dossier->slow_overall ? 0 : chance_of(inquiry, row_index, record->wall_ns, row_strays);
        struct suspect *suspects = tb_list_grow(dossier->suspects, dossier->suspect_count, sizeof *suspects);
        if (!suspects)
            return false;
        suspects[dossier->suspect_count++] = (struct suspect){record, excess, chance};
        dossier->suspects = suspects;
    }
    return true;
}

static bool find_suspects(struct inquiry *inquiry)
{
    bool found = true;
    for (size_t i = 0; found && i < inquiry->kind->row_count; i++)
        found = add_strays(inquiry, i, 1, &inquiry->strays);
    sort(&inquiry->strays);
    for (size_t i = 0; found && i < inquiry->kind->row_count; i++) {
        struct tb_samples row_strays = {0};
        found = add_strays(inquiry, i, 2, &row_strays);
        sort(&row_strays);
        found = found && add_suspects(inquiry, i, &row_strays);
        tb_samples_release(&row_strays);
    }
    return found;
}

static int by_chance(const void *a, const void *b)
{
    const struct suspect *left = a;
    const struct suspect *right = b;
    if (left->chance != right->chance)
        return left->chance < right->chance ? -1 : 1;
    return (left->record > right->record) - (left->record < right->record);
}

/* The second rule: the device has more suspects than luck would give any. If each of its k results is one with
 * chance c, it has m of them with a chance below (k c)^m / m!. */
static void judge_suspects(const struct inquiry *inquiry, struct dossier *dossier, struct tb_fleet_member *member)
{
    qsort(dossier->suspects, dossier->suspect_count, sizeof *dossier->suspects, by_chance);
    const double allowed = log(FALSE_ALARM / (double)inquiry->kind->device_count);
    double log_factorial = 0;
    for (size_t count = 1; count <= dossier->suspect_count; count++) {
        const double expected = (double)member->compared_count * dossier->suspects[count - 1].chance;
        log_factorial += log((double)count);
        if (expected == 0 || (double)count * log(expected) - log_factorial < allowed)
            member->slow_count = count;
    }
    for (const struct suspect *slow = dossier->suspects; slow < dossier->suspects + member->slow_count; slow++) {
        if (exp(slow->excess) > member->slowest_ratio) {
            member->slowest = slow->record;
            member->slowest_ratio = exp(slow->excess);
        }
    }
}

static bool judge_kind(struct inquiry *inquiry)
{
    if (!measure_rows(inquiry))
        return false;
    if (inquiry->time_count == 0)
        return true;
    set_bars(inquiry);
    judge_overall(inquiry);
    if (!find_suspects(inquiry))
        return false;
    for (size_t i = 0; i < inquiry->fleet->member_count; i++) {
        if (is_judged(inquiry, i) && inquiry->dossiers[i].suspect_count > 0)
            judge_suspects(inquiry, &inquiry->dossiers[i], &inquiry->fleet->members[i]);
    }
    return true;
}

static void release(struct dossier *dossier)
{
    tb_samples_release(&dossier->excesses);
    for (size_t i = 0; i < MOST_ROUNDS; i++)
        tb_samples_release(&dossier->of_round[i]);
    free(dossier->suspects);
}

bool tb_fleet_find_slow(struct tb_fleet *fleet, const struct tb_report *report)
{
    struct dossier *dossiers = tb_zeroed(fleet->member_count, sizeof *dossiers);
    bool judged = dossiers != NULL;
    for (const struct tb_fleet_kind *kind = fleet->kinds; judged && kind < fleet->kinds + fleet->kind_count; kind++) {
        struct inquiry inquiry = {fleet, report, kind, log1p(fleet->threshold), .dossiers = dossiers};
        inquiry.of_row = tb_zeroed(kind->row_count, sizeof *inquiry.of_row);
        inquiry.scratch = tb_zeroed(TB_MAX(kind->device_count, kind->row_count), sizeof *inquiry.scratch);
        judged = inquiry.of_row && inquiry.scratch && judge_kind(&inquiry);
        tb_samples_release(&inquiry.strays);
        free(inquiry.scratch);
        free(inquiry.of_row);
    }
    for (size_t i = 0; dossiers && i < fleet->member_count; i++)
        release(&dossiers[i]);
    free(dossiers);
    return judged;
}
