/* The order that the formats rely on, for records that come from files. */
#ifndef TB_REPORT_ORDER_H
#define TB_REPORT_ORDER_H

#include "report/report.h"

/* Brings together the records of each suite, case and id, all in the order in which they first appear. Those of one id
 * follow the devices' order. */
enum tb_status tb_report_order(struct tb_report *report, struct tb_error *error);

#endif
