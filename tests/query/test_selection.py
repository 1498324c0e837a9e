"""Which samples a query takes, and what it says about them."""
import json
import time

import pytest

from support.made_up_store import T0, between, self_samples, write
from support.pprof import PERIOD, sample
from support.programs import profctl, profctl_json
from support.store_names import NS

CONTAINER = "ab12" + "0" * 60
POD = "0f1e2d3c-aaaa-bbbb-cccc-000000000000"


def each_second(name, n=60):
    return [sample(f"main;{name}", second=second) for second in range(n)]


@pytest.fixture
def hours(store):
    """Three hours with one sample in each second, and their summaries, in which `rare` has lost its caller."""
    for start in range(0, 3 * 3600, 600):
        store.window(start, [sample("main;rare" if second % 10 == 0 else "main;common", second=second)
                             for second in range(600)], duration=600)
    for hour in range(3):
        store.summarise(hour, prune=lambda stack: "rare" in stack)
    return store


def test_a_range_is_exact_to_the_second_and_excludes_its_end(store):
    store.window(0, each_second("first"))
    store.window(60, each_second("second"))
    report = store.json("top", *between(57, 62))
    assert self_samples(report) == {"first": 3, "second": 2}
    assert report["range_asked"] == report["range_used"] == {
        "since": "2026-03-01T03:00:57Z", "until": "2026-03-01T03:01:02Z", "duration_ns": 5 * NS}
    assert (report["cores"], report["gaps"], report["warnings"]) == (0.01, [], [])


def test_a_second_that_two_windows_share_is_taken_from_both(store):
    store.window(0, [sample("before", second=10)], duration=10.5)
    store.window(10.5, [sample("after", second=0), sample("later", second=1)], duration=10)
    assert self_samples(store.json("top", *between(10, 11))) == {"before": 1, "after": 1}


def test_the_default_range_is_the_last_quarter_of_an_hour(store):
    now = int(time.time()) - T0
    store.window(now - 1200, each_second("old"))
    store.window(now - 600, each_second("recent"))
    report = store.json("top")
    assert self_samples(report) == {"recent": 60}
    assert report["range_asked"]["duration_ns"] == 900 * NS
    assert self_samples(store.json("top", "-S", "-1h")) == {"old": 60, "recent": 60}
    assert self_samples(store.json("top", "-U", "15 min ago")) == {"old": 60}


def test_times_are_read_and_printed_in_the_local_zone(store, monkeypatch):
    store.window(0, each_second("work"))
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    text = store.run("top", "-S", "2026-03-01 08:30:10", "-U", "08:30:20").stdout
    assert "2026-03-01 08:30:10 to 08:30:20 IST (10s) on web1" in text
    assert "in 10 samples" in text


@pytest.mark.parametrize("argv, message", [
    (["-S", "03/04/2026"], "2026-03-01 03:12:30"),
    (["-S", "-1h", "-U", "-2h"], "must be later"),
    (["-S", "-1M"], "10 min ago"),
    (["-S", "+1h"], "in the future"),
    (["--pid", "nginx"], "use --comm"),
    (["--comm", ""], "is empty"),
    (["--focus", "a(b"], "regular expression"),
    (["--by", "colour"], "--by takes"),
    (["-n", "-3"], "-n takes"),
    (["--live", "-U", "now"], "follows the present"),
])
def test_wrong_usage_is_named(store, argv, message):
    result = store.run("top", *argv, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("argv, expected", [
    (["-u", "nginx"], "serve"),
    (["-u", "nginx", "-u", "db.service"], "serve query"),
    (["-u", "*n*x*"], "serve"),
    (["-u", "system.slice"], "serve query"),
    (["-u", "sys*.slice"], "serve query"),
    (["-u", "nginx", "--comm", "postgres"], ""),
    (["-u", r"a\x2db"], "edit"),
    (["--user-unit", "editor"], "edit"),
    (["--container", "AB12"], "boxed"),
    (["--container", f"containerd://{CONTAINER}"], "boxed"),
    (["--pod", "0f1e"], "boxed"),
    (["--cgroup", "/system.slice"], "serve query"),
    (["--cgroup", "/sys/fs/cgroup/system.slice/db.service/"], "query"),
    (["--cgroup", "/system"], ""),
    (["--cgroup", "/"], "serve query"),
    (["--comm", "a-very-long-program-name"], "edit"),
    (["--comm", "a-very-long-pr-name"], ""),
    (["--comm", "обработчик"], "boxed"),
    (["--comm", "обработ"], ""),
    (["--thread", "worker-?"], "serve"),
    (["--pid", "1,2"], "serve query"),
    (["--tid", "7"], "serve"),
    (["--focus", "^(serve|edit)$"], "serve edit"),
    (["--focus", "loop", "--ignore", "query"], "serve"),
    (["--ignore", "loop", "--ignore", "edit"], "boxed"),
])
def test_filters(store, argv, expected):
    store.window(0, [
        sample("loop;serve", comm="nginx", thread="worker-1", unit="nginx.service", pid=1, tid=7,
               cgroup="/system.slice/nginx.service"),
        sample("loop;query", comm="postgres", unit="db.service", cgroup="/system.slice/db.service", pid=2),
        sample("edit", comm="a-very-long-pro", unit=r"a\x2db.service", user_unit="editor.service"),
        sample("boxed", comm="обработ\ufffd", container=CONTAINER, pod=POD),
    ])
    assert set(self_samples(store.json("top", *between(0, 60), *argv))) == set(expected.split())


def test_percent_is_of_the_selection_before_frame_filters(store):
    store.window(0, [sample("a", 10), sample("b", 30), sample("a", 60, comm="other")])
    [row] = store.json("top", *between(0, 60), "--comm", "app", "--focus", "a")["rows"]
    assert row["self_percent"] == 25


def test_gaps_and_losses_are_reported_and_cores_count_only_recorded_time(store):
    store.window(0, [sample("main;work", 5400), sample("[incomplete: no rules];[unknown]", 600)],
                 comments=["profd.lost.ring_full=7"])
    store.window(120, [sample("main;work", 6000)], comments=["profd.lost.ring_full=2"])
    report = store.json("top", *between(0, 200))
    assert (report["cores"], report["complete_percent"], report["named_percent"]) == (1, 95, 95)
    assert (report["lost"], report["lost_by_reason"]) == (9, {"ring_full": 9})
    assert [(gap["since"][11:], gap["duration_ns"] // NS) for gap in report["gaps"]] == [
        ("03:01:00Z", 60), ("03:03:00Z", 20)]

    text = store.run("top", *between(0, 200)).stdout
    for fact in "95.0% complete, 95.0% named", "9 samples (ring_full: 9)", "03:01:00 to 03:02:00 UTC (1min) not rec":
        assert fact in text


@pytest.mark.parametrize("verb", ["top", "timeline", "export"])
def test_an_unrecorded_range_says_what_the_store_holds(store, verb):
    store.window(0, each_second("work"))
    result = store.run(verb, *between(600, 660), check=False)
    assert (result.returncode, result.stdout) == (4, "")
    assert "The store holds 2026-03-01 03:00:00 to 03:01:00 UTC" in result.stderr

    report = json.loads(store.run(verb, "--json", *between(600, 660), check=False).stdout)
    assert report["range_used"] is None and "Nothing was recorded" in report["warnings"][0]


def test_an_empty_match_succeeds_and_says_what_there_is(store):
    store.window(0, [sample("work", unit="nginx.service")])
    store.window(60, [])
    assert "include nginx.service" in store.run("top", *between(0, 60), "-u", "ngnix").stderr
    assert "No stack passes" in store.run("top", *between(0, 60), "--focus", "wrok").stderr
    assert "nothing in the recorded scope used the CPU" in store.run("timeline", *between(60, 120)).stderr


def test_with_the_daemon_down_it_warns_and_reads_the_store(store, tmp_path):
    store.window(0, each_second("work"))
    result = store.run("top", *between(0, 60), "--socket", tmp_path / "control")
    assert "profd was not running" in result.stderr and "work" in result.stdout
    assert store.run("top", *between(0, 60)).stderr == ""


def test_a_long_range_comes_from_summaries_and_is_still_exact_to_the_second(hours):
    quick = hours.json("top", *between(1234, 9876))
    detailed = hours.json("top", *between(1234, 9876), "--full-detail")
    assert quick["from_summaries"] and not detailed["from_summaries"]
    assert quick["samples"] == 9876 - 1234 and quick["pruned_percent"] == pytest.approx(10, abs=0.1)
    assert self_samples(quick) == self_samples(detailed)
    for key in "range_used", "recorded_ns", "cpu_ns", "gaps", "warnings":
        assert quick[key] == detailed[key]


@pytest.mark.parametrize("argv", [["top", "--pid", "10"], ["top", "--by", "pid"], ["top", "--focus", "main"],
                                  ["timeline", "--step", "90s"]])
def test_a_question_that_needs_detail_reads_windows(hours, argv):
    report = hours.json(*argv, *between(0, 10800))
    assert (report["from_summaries"], report["samples"]) == (False, 10800)


def test_where_only_summaries_are_left_the_range_widens_to_minutes(hours):
    hours.drop_windows()
    result = hours.run("top", *between(70, 130))
    assert "widened to 2026-03-01 03:01:00 to 03:03:00 UTC" in result.stderr
    assert "120 samples, 0.010 cores" in result.stdout and "10.0% pruned" in result.stdout
    assert hours.json("top", *between(70, 7210))["samples"] == 7200
    assert hours.run("top", *between(60, 180)).stderr == ""


@pytest.mark.parametrize("argv", [["top", "--pid", "10"], ["top", "--by", "thread"], ["timeline", "--step", "1s"]])
def test_what_summaries_cannot_answer_fails(hours, argv):
    hours.drop_windows()
    result = hours.run(*argv, *between(0, 600), check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "summaries" in result.stderr


def test_losses_count_once_where_a_window_and_its_summary_are_both_read(store):
    store.window(0, each_second("work"), comments=["profd.lost.ring_full=5"])
    store.window(60, each_second("work"))
    store.summarise(0)
    report = store.json("top", *between(30, 7200))
    assert (report["samples"], report["lost"]) == (90, 5)


def test_a_damaged_window_costs_only_its_own_time(store):
    store.window(0, each_second("work"))
    damaged = store.window(60, each_second("work"))
    damaged.write_bytes(damaged.read_bytes()[:-20])
    report = store.json("top", *between(0, 120))
    assert (report["samples"], len(report["gaps"])) == (60, 1)
    assert damaged.name in report["warnings"][0]


def test_windows_stand_in_for_a_damaged_summary(hours):
    damaged = sorted((hours.path / "summaries").iterdir())[1]
    damaged.write_bytes(b"")
    report = hours.json("top", *between(0, 10800))
    assert (report["samples"], report["gaps"]) == (10800, [])
    assert damaged.name in report["warnings"][0]


def test_files_add_up_and_take_the_same_selection(tmp_path):
    files = [arg for start in (60, 0) for arg in ("-i", write(tmp_path / str(start), each_second(f"at{start}"), start))]
    report = profctl_json("top", *files)
    assert (report["cpu_ns"], report["recorded_ns"], report["gaps"]) == (120 * PERIOD, 120 * NS, [])
    assert self_samples(profctl_json("top", *files, *between(58, 61))) == {"at0": 2, "at60": 1}
    assert profctl("top", *files, *between(500, 600), check=False).returncode == 4
