"""follow.py PAGE [--update]: does what the tutorial says, in the current folder.

A block after "Save this as `NAME`:" is that file, a diff block edits the last suite saved, and a console block is run.
A command must succeed unless `echo $?` follows it, and must print the words that the page shows, in order; figures,
the warnings that follow from them, the device and the reports' names may differ. --update writes the real output into
the page instead.
"""
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"(?:Save\sthis\sas\s`(?P<name>[^`]+)`:\n\n)?```(?P<kind>\w+)\n(?P<text>.*?)```\n", re.S)
VARIABLE = re.compile(r"^opencl:0  .*|results/\S+|\b(?:[nuµm]?s|[kMGT]?FLOP/s)\b", re.M)
WARNING = re.compile(r"^[a-z] [a-z_]+  .*|  (?:warnings|[nsrtcp]+)$", re.M)
SHOW_STATUS = "echo $?"


def words(output):
    return re.findall(r"[A-Za-z_]{2,}", VARIABLE.sub("", WARNING.sub("", output)))


def is_shown_in(shown, output):
    remaining = iter(words(output))
    return all(word in remaining for word in words(shown))


class Reader:
    def __init__(self, update):
        self.update = update
        self.suite = None
        self.status = 0
        self.commands = 0

    def edit(self, diff):
        lines = diff.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        text = self.suite.read_text()
        if text.count(old) != 1:
            sys.exit(f"{self.suite} does not have this exactly once:\n{old}")
        self.suite.write_text(text.replace(old, new))

    def run(self, command, may_fail):
        if command == SHOW_STATUS:
            return f"{self.status}\n"
        done = subprocess.run(["bash", "-c", command], capture_output=True, encoding="utf-8", check=False)
        self.status = done.returncode
        self.commands += 1
        if self.status and not may_fail:
            sys.exit(f"{command}: exit code {self.status}\n{done.stdout}{done.stderr}")
        return done.stdout

    def follow_console(self, text):
        steps = [step.split("\n", 1) for step in re.split(r"^\$ ", text, flags=re.M)[1:]]
        transcript = ""
        for (command, shown), (following, _) in zip(steps, steps[1:] + [("", "")]):
            output = self.run(command, may_fail=following == SHOW_STATUS)
            agrees = shown == output if command == SHOW_STATUS else is_shown_in(shown, output)
            if not agrees and not self.update:
                sys.exit(f"{command}: the page shows\n{shown}\nbut it printed\n{output}")
            transcript += f"$ {command}\n{output}"
        return f"```console\n{transcript}```\n"

    def follow(self, block):
        """Returns the block as it should read."""
        if block["kind"] == "console":
            return self.follow_console(block["text"])
        if block["kind"] == "diff":
            self.edit(block["text"])
        elif block["name"]:
            path = Path(block["name"])
            path.write_text(block["text"])
            self.suite = path if path.suffix == ".json" else self.suite
        else:
            sys.exit(f"this block is neither a file, an edit nor commands:\n{block[0]}")
        return block[0]


def main():
    page = Path(sys.argv[1])
    reader = Reader(update=sys.argv[2:] == ["--update"])
    text = BLOCK.sub(reader.follow, page.read_text(encoding="utf-8"))
    if not reader.commands:
        sys.exit(f"{page} has no commands")
    if reader.update:
        page.write_text(text, encoding="utf-8")


main()
