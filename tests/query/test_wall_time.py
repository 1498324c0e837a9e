"""The time that cores are reckoned over: slivers of windows, and files that overlap or have none."""
import pytest

from support import pprof
from support.made_up_store import T0, between, write
from support.pprof import sample
from support.programs import profctl, profctl_json
from support.store_names import NS

LATE = 0.004  # Real windows start and end a moment after the full minute.


def one_core():
    return [sample("main;work", 100, second=s) for s in range(60)]


@pytest.mark.parametrize("verb", ["top", "timeline", "export"])
def test_the_minute_of_a_crash_is_unrecorded_and_not_idle(store, verb):
    store.window(LATE, [*one_core(), sample("last", second=60)])
    result = store.run(verb, *between(60, 120), check=False)
    assert result.returncode == 4 and "Nothing was recorded" in result.stderr


def test_part_of_a_second_is_a_recording(store):
    store.window(0.5, [sample("last", 50, second=60)])
    assert store.json("top", *between(60, 120))["cores"] == 1


def test_timeline_has_no_idle_step_for_the_minute_of_a_crash(store):
    for start in 0, 180:
        store.window(start + LATE, one_core())
    rows = [line.split() for line in store.run("timeline", *between(0, 300), "--step", "1min").stdout.splitlines()
            if line.startswith("03:")]
    assert [row[:2] for row in rows] == [["03:00:00", "1.00"], ["03:01:00", "not"], ["03:03:00", "1.00"]]


@pytest.mark.parametrize("argv", [["top", "--pid", "10"], ["timeline", "--step", "1s"]])
def test_a_question_for_windows_may_start_with_the_oldest(store, argv):
    paths = [store.window(60 * i + LATE, one_core()) for i in range(4)]
    store.summarise(0)
    for path in paths[:2]:
        path.unlink()
    report = store.json(*argv, *between(120, 240))
    assert (report["samples"], report["from_summaries"]) == (12_000, False)


def test_steady_hosts_have_no_peak(tmp_path):
    inputs = []
    for host in "abc":
        contents = pprof.Profile(one_core(), T0 * NS, 60 * NS, comments=[f"profd.host={host}"])
        (tmp_path / host).write_bytes(pprof.encode(contents))
        inputs += ["-i", tmp_path / host]
    report = profctl_json("timeline", "--step", "10s", *inputs)
    assert {(step["cores"], step["peak_cores"]) for step in report["steps"]} == {(1, 1)}
    assert report["warnings"] == []


@pytest.mark.parametrize("start, overlaps", [(0, True), (30, True), (60, False)])
def test_files_of_one_host_that_overlap_bring_a_warning(tmp_path, start, overlaps):
    first, second = write(tmp_path / "a", one_core()), write(tmp_path / "b", one_core(), start)
    assert ("cover the same time" in profctl("top", "-i", first, "-i", second).stderr) == overlaps


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_file_with_no_duration_does_not_borrow_anothers(tmp_path, order):
    write(tmp_path / "a", one_core())
    (tmp_path / "b").write_bytes(pprof.encode(pprof.Profile([sample("other", 60_000)])))
    result = profctl("top", "-i", tmp_path / order[0], "-i", tmp_path / order[1], check=False)
    assert result.returncode == 1 and "no duration" in result.stderr
