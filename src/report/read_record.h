/* One result of a saved report. */
#ifndef TB_REPORT_READ_RECORD_H
#define TB_REPORT_READ_RECORD_H

#include "report/read_member.h"
#include "report/report.h"

/* `report` already has its machines and devices. */
void tb_saved_read_record(struct tb_saved *saved, const struct tb_json_value *object, const struct tb_report *report,
                          struct tb_record *record);

#endif
