"""Stores that released versions wrote stay readable. Add one for each change of format, and never edit those here."""
import shutil
from collections import Counter

from support.pprof import read
from support.programs import FIXTURES, profctl, profctl_json, wait_until
from support.service import count

# A whole host, from 02:59:09 to 03:00:14 UTC. Window 1 is left only in the summary of the first hour.
STORE = FIXTURES / "service/store-0.1"


def export(store, output, *argv, since="02:00:00", until="04:00:00"):
    profctl("export", "--store", store, f"--since=2026-03-01T{since}Z", f"--until=2026-03-01T{until}Z", "-o", output,
            *argv)
    return read(output)


def test_the_files_of_version_0_1_are_listed():
    listing = profctl_json("list", "--store", STORE)
    assert [(s["start"], s["sequence"], s["windows"]) for s in listing["summaries"]] == [
        ("2026-03-01T02:59:09.717703425Z", 6, 6)]
    assert [window["sequence"] for window in listing["windows"]] == [2, 3, 4, 5, 6, 7, 8]


def test_each_sample_of_version_0_1_is_read_once_with_its_labels_and_frames(tmp_path):
    profile = export(STORE, tmp_path / "all.pb.gz")
    units = Counter()
    for sample in profile.samples:
        units[sample.labels.get("unit")] += sample.count
    assert units == {"zeroes.service": 515, "compress.service": 497, "agent.service": 132, None: 7}
    assert {"profd.host=guest", "profd.capture=bpf"} <= set(profile.comments)

    folded = profctl("export", "--store", STORE, "--since=2026-03-01T02:00Z", "--format=folded", "--comm=dd").stdout
    assert ";__libc_start_main;" in folded and ";read_zero_[k]" in folded


def test_the_windows_of_version_0_1_answer_by_second_and_process(tmp_path):
    samples = export(STORE, tmp_path / "part.pb.gz", "--unit=zeroes", since="02:59:22", until="02:59:25").samples
    assert (count(samples), len({sample.labels["pid"] for sample in samples})) == (19, 1)


def test_a_daemon_carries_on_in_the_store_of_version_0_1(make_daemon, tmp_path):
    daemon = make_daemon(keep_windows="1s", keep_summaries="90y")
    shutil.copytree(STORE, daemon.store)
    daemon.start()
    wait_until(lambda: not daemon.windows(), "the old windows to be summarised")
    assert count(export(daemon.store, tmp_path / "all.pb.gz").samples) == 1151
    assert daemon.call("Snapshot")["sequence"] == 9
