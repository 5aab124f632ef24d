/* Whether merged reports leave anything out. */
#ifndef TB_REPORT_COMPLETENESS_H
#define TB_REPORT_COMPLETENESS_H

#include "report/report.h"

/* Sets the merged report's shards, its missing ranks, and whether it is complete: it is if none of those is missing,
 * and every interrupted source has been made good by later ones. `has_say` tells, for each source, whether any of its
 * results counts. False if memory ran out. */
bool tb_report_judge_completeness(struct tb_report *merged, const bool *has_say);

#endif
