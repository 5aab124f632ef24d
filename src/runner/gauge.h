/* A GPU's clocks and what holds them down, read through NVIDIA's NVML where that is installed. It changes no setting.
 * For workers only, since NVML talks to the driver. What cannot be read stays unknown, and is never an error. */
#ifndef TB_RUNNER_GAUGE_H
#define TB_RUNNER_GAUGE_H

#include "base/text.h"
#include "report/clocks.h"

/* Some readings together. Starts zeroed. */
struct tb_gauge_readings {
    struct tb_clocks clocks;
    uint64_t throttles; /* A bit for each cause that was holding the clock down. */
};

struct tb_gauge;

/* Finds the card by its UUID or PCI address, so through any backend. NULL if it cannot be watched. */
struct tb_gauge *tb_gauge_create(const struct tb_device_info *device);
void tb_gauge_destroy(struct tb_gauge *gauge);

/* Adds a reading. It takes a few calls into the driver, so keep it out of what is timed. `gauge` may be NULL. */
void tb_gauge_read(const struct tb_gauge *gauge, struct tb_gauge_readings *readings);

void tb_gauge_readings_add(struct tb_gauge_readings *sum, const struct tb_gauge_readings *more);
/* Appends the causes in words, separated by commas. */
void tb_gauge_append_throttles(struct tb_text *out, uint64_t throttles);

#endif
