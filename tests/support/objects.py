"""What lib/object makes of a file, and what binutils say of it."""
import bisect
import re
from collections import namedtuple

from support.programs import BUILD, run

Row = namedtuple("Row", "offset rule slots function")


class Dump:
    def __init__(self, *files):
        lines = run(BUILD / "tests/tools/dump-object", *files).stdout.splitlines()
        self.rows = [Row(int(offset, 16), *rest) for offset, *rest in (line.split("\t") for line in lines)]
        self._offsets = [row.offset for row in self.rows]
        self.functions = {row.function for row in self.rows}

    def at(self, offset):
        return self.rows[bisect.bisect_right(self._offsets, offset) - 1]

    def rules_of(self, function):
        return [row.rule for row in self.rows if row.function == function]


def labels(path):
    """The address and the file offset of each label in objdump's disassembly."""
    listing = run("objdump", "-dF", path).stdout
    found = re.findall(r"^([0-9a-f]+) <(.*)> \(File Offset: 0x([0-9a-f]+)\):$", listing, re.M)
    return {name: (int(address, 16), int(offset, 16)) for address, name, offset in found}
