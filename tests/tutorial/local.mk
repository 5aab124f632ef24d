script_tests += tests/tutorial/tutorial.test
EXTRA_DIST += tests/tutorial/follow.py
