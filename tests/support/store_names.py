"""The names of stored files, as docs/store.md gives them."""
import calendar
import re
import time
from collections import namedtuple
from pathlib import Path

NS = 10**9
StoredFile = namedtuple("StoredFile", "path start_ns end_ns sequence n_windows")
_NAME = re.compile(r"(\d{8}T\d{6})\.(\d{9})Z-(\d+)\.(\d{9})s-(\d+)(?:-(\d+)w)?\.pb\.gz")


def file_name(start_ns, duration_ns, sequence, n_windows=0):
    """The path within the store of a window or, with `n_windows`, of a summary that ends with window `sequence`."""
    start = time.strftime("%Y%m%dT%H%M%S", time.gmtime(start_ns // NS))
    stem = f"{start}.{start_ns % NS:09}Z-{duration_ns // NS}.{duration_ns % NS:09}s-{sequence}"
    return f"summaries/{stem}-{n_windows}w.pb.gz" if n_windows else f"windows/{stem}.pb.gz"


def parse_name(path):
    """A StoredFile, or None for a name that is not profd's."""
    match = _NAME.fullmatch(Path(path).name)
    if not match:
        return None
    start_ns = calendar.timegm(time.strptime(match[1], "%Y%m%dT%H%M%S")) * NS + int(match[2])
    end_ns = start_ns + int(match[3]) * NS + int(match[4])
    return StoredFile(Path(path), start_ns, end_ns, int(match[5]), int(match[6] or 0))


def stored_files(directory):
    """The files of a store's `windows` or `summaries` directory, in the order of writing."""
    return sorted(filter(None, map(parse_name, Path(directory).iterdir())), key=lambda file: file.sequence)
