/* Where `make install` put things. */
#ifndef TB_CLI_INSTALLED_H
#define TB_CLI_INSTALLED_H

/* $TBENCH_SUITES; else ../share/tbench/suites from the program's own folder, so that an installed tree can be moved;
 * else, for a program in a checkout's build folder, the checkout's; else the folder that was configured. It need not
 * exist. The text lasts until the next call. */
const char *tb_installed_suites_folder(void);

#endif
