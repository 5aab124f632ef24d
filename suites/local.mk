suitesdir = $(pkgdatadir)/suites
dist_suites_DATA = \
	suites/batches.json \
	suites/copy_out.json \
	suites/dft.json \
	suites/memory_limit.json \
	suites/resize.json \
	suites/segments.json \
	suites/threads.json \
	suites/transfers.json \
	suites/workloads.json
