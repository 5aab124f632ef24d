script_tests += \
	tests/report/formats.test \
	tests/report/html.test \
	tests/report/merge.test
EXTRA_DIST += \
	tests/report/browser.py \
	tests/report/check_junit.py \
	tests/report/check_markdown.py \
	tests/report/common.sh \
	tests/report/drive_html.py \
	tests/report/edits.jq \
	tests/report/hostile.py \
	tests/report/shop.json \
	tests/report/version1.json
