"""validate.py SCHEMA FILE...: prints what the schema has against each file, and exits 1 if it has anything."""
import json
import re
import sys

from jsonschema import Draft7Validator
from jsonschema.exceptions import best_match

STRING = r'("(?:[^"\\]|\\.)*")'


def load(path):
    """Drops comments and trailing commas, as an editor does before it applies a schema."""
    with open(path, "rb") as file:
        data = file.read()
    text = data.decode(json.detect_encoding(data))
    for extra in (r"//[^\n]*|#[^\n]*|/\*.*?\*/", r",(?=\s*[\]}])"):
        text = re.sub(f"{STRING}|{extra}", lambda match: match[1] or "", text, flags=re.S)
    return json.loads(text)


schema = load(sys.argv[1])
Draft7Validator.check_schema(schema)
validator = Draft7Validator(schema)
faults = {path: best_match(validator.iter_errors(load(path))) for path in sys.argv[2:]}
for path, fault in faults.items():
    if fault:
        print(f"{path}: /{'/'.join(map(str, fault.absolute_path))}: {fault.message}")
sys.exit(any(faults.values()))
