/* Which of a fleet's devices are slow, and not just unlucky. */
#ifndef TB_REPORT_FLEET_SLOW_H
#define TB_REPORT_FLEET_SLOW_H

#include "report/fleet.h"

/* For tb_fleet_build, while the members are still in the order of the report's devices. False if memory ran out. */
bool tb_fleet_find_slow(struct tb_fleet *fleet, const struct tb_report *report);

#endif
