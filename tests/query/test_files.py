"""What export writes, and what -i reads."""
import gzip
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import zlib

import pytest

from support import pprof
from support.golang import GO
from support.made_up_store import between, self_samples, write
from support.pprof import sample
from support.programs import FIXTURES, PROFCTL, profctl, profctl_json, run

needs_go = pytest.mark.skipif(not shutil.which(GO), reason="needs Go")
RANGE = between(5, 200)


@pytest.fixture
def filled(store):
    samples = [
        sample("main;_ZN3net6acceptEi;read_[k]", 30, second=9, unit="a.service"),
        sample("main;walk;walk", 50, second=10, unit="a.service"),
        sample("[incomplete: no rules];leaf", 20, second=30, unit="a.service"),
        sample("main;other", 7, "other", second=20),
    ]
    store.window(0, samples, comments=["profd.lost.ring_full=3"])
    store.window(120, samples, comments=["profd.note=Kernel symbols were hidden."])
    return store


@pytest.mark.parametrize("verb", ["top", "timeline"])
def test_an_export_gives_the_same_report_as_the_store(filled, tmp_path, verb):
    selection = [*RANGE, "-u", "a", "--ignore", "leaf"]
    filled.run("export", *selection, "-o", tmp_path / "out.pb.gz")
    direct, again = filled.run(verb, *selection), profctl(verb, "-i", tmp_path / "out.pb.gz")
    assert (again.stdout, again.stderr) == (direct.stdout, direct.stderr)
    assert all(fact in again.stdout for fact in ("web1", "--unit=a.service", "ring_full: 3", "not recorded", "80.0%"))


@needs_go
def test_top_agrees_with_go_pprof(filled, tmp_path):
    filled.run("export", *RANGE, "-o", tmp_path / "out.pb.gz")
    text = run(GO, "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0", "-symbolize=none",
               tmp_path / "out.pb.gz").stdout
    theirs = {name: (int(flat), int(total)) for flat, total, name in
              re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(.*)$", text, re.M)}
    assert theirs == {row["name"]: (row["self_ns"], row["total_ns"]) for row in filled.json("top", *RANGE)["rows"]}
    assert "net::accept" in theirs


@needs_go
def test_a_profile_from_the_go_runtime_is_read(tmp_path):
    run(GO, "run", FIXTURES / "query" / "profiled.go", tmp_path / "cpu.pprof")
    report = profctl_json("top", "-i", tmp_path / "cpu.pprof", "--sort", "total")
    assert "main.spin" in [row["name"] for row in report["rows"] if row["total_percent"] > 50]
    assert report["cores"] > 0 and report["complete_percent"] is None
    assert "time of each sample" in profctl("timeline", "-i", tmp_path / "cpu.pprof", check=False).stderr


def test_totals_agree_across_formats(filled, tmp_path):
    for name in "out.prof", "out.folded", "out.speedscope.json", "out.firefox.json":
        filled.run("export", *RANGE, "-o", tmp_path / name)
    report = filled.json("top", *RANGE)

    assert pprof.read(tmp_path / "out.prof").cpu_ns() == report["cpu_ns"] == 214 * pprof.PERIOD
    assert self_samples(profctl_json("top", "-i", tmp_path / "out.folded")) == self_samples(report)
    [speedscope] = json.loads((tmp_path / "out.speedscope.json").read_text())["profiles"]
    assert (speedscope["unit"], sum(speedscope["weights"])) == ("nanoseconds", report["cpu_ns"])
    threads = json.loads((tmp_path / "out.firefox.json").read_text())["threads"]
    assert sum(sum(thread["samples"]["weight"]) for thread in threads) == pytest.approx(report["cpu_ns"] / 1e6)


def test_the_format_option_wins_over_the_extension(filled, tmp_path):
    filled.run("export", *RANGE, "--format", "folded", "-o", tmp_path / "out.json")
    assert "app;main;net::accept;read_[k] 60\n" in (tmp_path / "out.json").read_text()
    assert filled.run("export", "--format", "csv", check=False).returncode == 2


def test_export_pipes_into_another_query(filled):
    exported = filled.run("export", *RANGE, errors=None).stdout
    assert profctl_json("top", "-i", "-", input=exported, errors=None)["samples"] == 214


def test_files_are_private_and_belong_to_the_caller_of_sudo(root, filled, tmp_path):
    (tmp_path / "out").write_text("older, and readable by all")
    filled.run("export", *RANGE, "-o", tmp_path / "out", env={"SUDO_UID": "1234", "SUDO_GID": "99"})
    status = (tmp_path / "out").stat()
    assert (status.st_mode & 0o777, status.st_uid, status.st_gid) == (0o600, 1234, 99)


def test_a_failed_write_leaves_the_older_file(filled, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    (tmp_path / "out").write_text("older")
    result = filled.run("export", *RANGE, "-o", tmp_path / "out", check=False, preexec_fn=limit_file_size)
    assert result.returncode == 1 and "Cannot write" in result.stderr
    assert (tmp_path / "out").read_text() == "older" and sorted(os.listdir(tmp_path)) == ["out", "store"]


def test_a_link_is_written_through(filled, tmp_path):
    (tmp_path / "link").symlink_to("target")
    filled.run("export", *RANGE, "-o", tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and pprof.read(tmp_path / "target").count() == 214


@pytest.mark.parametrize("verb", ["top", "export"])
def test_a_full_disk_behind_standard_output_fails(filled, verb):
    with open("/dev/full", "w") as full:
        result = subprocess.run([PROFCTL, verb, "--store", filled.path, *RANGE], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and b"No space left" in result.stderr


FOLDED = "app;main;do work 3\napp;main 2\n"


@pytest.mark.parametrize("contents", [
    gzip.compress(FOLDED.encode()),
    FOLDED.replace("\n", "\r\n").encode("utf-8-sig"),
    b"# a comment\n\napp;main;do work\t3  \napp;main 1\napp;main 1",
], ids=["gzipped", "windows", "loose"])
def test_folded_text_is_read_as_people_save_it(tmp_path, contents):
    (tmp_path / "in").write_bytes(contents)
    assert self_samples(profctl_json("top", "-i", tmp_path / "in")) == {"do work": 3, "main": 2}


@pytest.mark.parametrize("argv, message", [(["-S", "-1h"], "has no times"), (["--pid", "1"], "does not give the pid")])
def test_what_folded_text_cannot_answer_fails(argv, message):
    result = profctl("top", "-i", "-", *argv, input=FOLDED, check=False)
    assert result.returncode == 1 and message in result.stderr


def test_a_pprof_file_need_not_be_gzipped(tmp_path):
    path = write(tmp_path / "in", [sample("main;work", 3)])
    path.write_bytes(gzip.decompress(path.read_bytes()))
    assert self_samples(profctl_json("top", "-i", path)) == {"work": 3}


def bomb():
    """Inflates to 2 GiB: each block after a full flush stands alone, and so can be repeated."""
    compressor = zlib.compressobj(9, wbits=31)
    first, block = (compressor.compress(bytes(1 << 20)) + compressor.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * 2047 + compressor.flush()[:-4] + (1 << 31).to_bytes(4, "little")


@pytest.mark.parametrize("damage, message", [
    (lambda data: data[:-9], "truncated"),
    (lambda data: gzip.decompress(data)[:-9], "truncated"),
    (lambda data: b"", "empty"),
    (lambda data: bomb(), "limit of 1024 MiB"),
    (lambda data: b"app;main 1\napp;main\n", "line 2"),
    (lambda data: b"PERFILE2" + data, "perf.data"),
], ids=["cut", "cut inside", "empty", "bomb", "no count", "perf"])
def test_a_bad_file_is_refused_by_name(tmp_path, damage, message):
    path = write(tmp_path / "bad.pb.gz", [sample("main;work")])
    path.write_bytes(damage(path.read_bytes()))
    result = profctl("top", "-i", path, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert str(path) in line and message in line


HOSTILE = "a</script>\"';\n\x1b[2J\x9b\u202e\udcff 12"


@pytest.fixture
def hostile(tmp_path):
    comments = [f"profd.{key}={HOSTILE}" for key in ("host", "note", "filter")] + ["profd.lost.\x1b\udcff=1"]
    return write(tmp_path / "in", [sample([HOSTILE], 3, HOSTILE, unit=HOSTILE)], comments=comments)


@pytest.mark.parametrize("argv", [["top"], ["top", "--by", "comm"], ["top", "-u", "absent"], ["timeline"], ["diff"]])
def test_hostile_names_stay_plain_text_in_reports(hostile, argv):
    argv = [*argv, "-i", hostile, *(["--base", hostile] if argv == ["diff"] else [])]
    result = profctl(*argv, errors="strict")
    assert "a</script>\"';??[2J??\ufffd 12" in result.stdout
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", result.stdout + result.stderr)

    text = profctl(*argv, "--json", errors="strict").stdout
    assert text.isascii() and json.loads(text)["host"] == HOSTILE.replace("\udcff", "\ufffd")


def test_hostile_names_keep_exports_well_formed(hostile):
    [line] = profctl("export", "-i", hostile, "--format", "folded", errors="strict").stdout.splitlines()
    assert line.count(";") == 1 and line.endswith("_12 3")
    [decoded] = pprof.decode(profctl("export", "-i", hostile, errors=None).stdout, errors="strict").samples
    assert decoded.stack == [HOSTILE.replace("\udcff", "\ufffd")]
