"""The configuration as people write it, and reloading it."""
import json
import os
import re
import signal

import pytest

from support.programs import PROFD, ROOT, run, wait_until
from support.service import assert_refused, hours_ago, samples_in, seconds_of, write_windows

CLEAN = "frequency = 99\ninterval = 90s\nkeep-windows = 90min\nmax-size = 2G\nkeep-free = 500M\nexclude-unit = vault\n"


@pytest.fixture
def config(tmp_path):
    return tmp_path / "profd.conf"


def check(config, *flags, **kwargs):
    return run(PROFD, "--pid", os.getpid(), "--config", config, "--check-config", *flags, **kwargs)


def effective(config, text, *flags):
    config.write_bytes(text if isinstance(text, bytes) else text.encode())
    return check(config, *flags).stdout


@pytest.mark.parametrize("text", [
    pytest.param(CLEAN.replace("\n", "\r\n"), id="crlf"),
    pytest.param("\ufeff" + CLEAN, id="bom"),
    pytest.param(CLEAN.encode("utf-16"), id="utf-16"),
    pytest.param(CLEAN.upper().replace("VAULT", "vault"), id="upper-case"),
    pytest.param(CLEAN.replace("-", "_"), id="underscores"),
    pytest.param(re.sub("= (.*)", r'= "\1"', CLEAN), id="quotes"),
    pytest.param(re.sub("(.*) = (.*)", r"  \1\t=   \2 ", CLEAN), id="spaces"),
    pytest.param(CLEAN.replace("\n", "  # why\n"), id="comments"),
    pytest.param("# " + "long " * 5000 + "\n" + CLEAN.replace(" = ", " " * 5000 + "="), id="long-lines"),
    pytest.param("[profd]\n" + CLEAN.rstrip(), id="heading"),
    pytest.param(CLEAN.replace("90s", "1min 30s").replace("90min", "1h30m").replace("2G", "2GiB")
                 .replace("500M", "500 MB"), id="units"),
])
def test_a_file_means_the_same_however_it_was_saved(config, text):
    printed = effective(config, text)
    assert set(CLEAN.splitlines()) <= set(printed.splitlines())
    assert printed == effective(config, CLEAN)


def test_the_shipped_file_shows_every_setting_with_its_default(config):
    shipped = (ROOT / "config/profd.conf").read_text()
    defaults = effective(config, "")
    assert effective(config, shipped) == defaults
    assert effective(config, re.sub(r"^#(?=\w)", "", shipped, flags=re.MULTILINE)) == defaults
    assert set(re.findall(r"^#([\w-]+) =", shipped, re.MULTILINE)) == set(re.findall(r"^[\w-]+", defaults, re.M))


def test_drop_ins_win_over_the_file_in_order_and_flags_over_both(config):
    drop_ins = config.with_suffix(".conf.d")
    drop_ins.mkdir()
    (drop_ins / "20-late.conf").write_text("interval = 20s\nexclude-unit = keys\n")
    (drop_ins / "10-early.conf").write_text("interval = 10s\nfrequency = 10\nmax-size = 1G\ncgroup = /elsewhere\n")
    (drop_ins / "30-left.conf.dpkg-old").write_text("interval = 30s\n")
    lines = set(effective(config, CLEAN, "--frequency=7", "--exclude-unit=bank").splitlines())
    assert {"interval = 20s", "max-size = 1G", "frequency = 7", "keep-free = 500M", "cgroup ="} <= lines
    assert {"exclude-unit = vault", "exclude-unit = keys", "exclude-unit = bank"} <= lines


@pytest.mark.parametrize("line, remedy", [
    ("keep_window = 1d", "Did you mean 'keep-windows'?"),
    ("frequency = 1000000", "from 1 to 100000"),
    ("max-size = lots", "100%"),
])
def test_a_mistake_gives_the_file_the_line_and_the_remedy(config, line, remedy):
    config.write_text(f"# Ours\r\ninterval = 1min\r\n{line}\r\n")
    assert_refused(check(config, check=False), 2, f"{config}:3:", remedy)


def test_a_missing_file_is_refused(config):
    assert_refused(check(config, check=False), 2, config, "No such file")


def test_reloads_change_the_rate_without_losing_samples_or_weight(make_daemon, worker, backend):
    daemon = make_daemon(capture=backend).start()
    for frequency in 1999, 199, 999:
        daemon.configure(frequency=frequency)
        worker.begin("across", 0.3)
        assert daemon.profctl("reload").stdout == "Applied: frequency\n"
        worker.wait()
        worker.work(f"at-{frequency}", 0.3)
        assert daemon.status()["effective_frequency"] == frequency

    daemon.snapshot()
    samples = samples_in(daemon.windows())
    assert seconds_of(samples, "across") == pytest.approx(0.9, rel=0.15)
    for frequency in 1999, 199, 999:
        n = sum(s.count for s in samples if s.labels.get("thread") == f"at-{frequency}")
        assert n == pytest.approx(0.3 * frequency, rel=0.15)
        assert seconds_of(samples, f"at-{frequency}") == pytest.approx(0.3, rel=0.15)
    assert daemon.status()["samples"]["lost"] == 0


def test_a_reload_applies_the_interval_and_limits_and_says_what_needs_a_restart(make_daemon):
    daemon = make_daemon(capture="perf")
    [old] = write_windows(daemon.store, [hours_ago(5)])
    daemon.start()
    assert daemon.profctl("reload").stdout == "Nothing has changed.\n"

    daemon.configure(interval="100ms", keep_windows="1h", capture="bpf", stack_limit="64K")
    changes = json.loads(daemon.profctl("reload", "--json").stdout)
    assert (changes["applied"], changes["needs_restart"]) == (["interval", "keep-windows"], ["capture", "stack-limit"])
    wait_until(lambda: not old.exists() and len(daemon.windows()) >= 2, "the new settings to show")

    assert daemon.status()["capture"] == "perf"
    assert daemon.profctl("reload").stdout == "Needs a restart of profd: capture, stack-limit\n"


def test_a_bad_file_on_reload_keeps_all_the_old_settings(daemon):
    daemon.config.write_text("frequency = 97\nintervall = 5s\n")
    assert_refused(daemon.profctl("reload", check=False), 1, f"{daemon.config}:2:", "'interval'", "old settings stay")

    daemon.config.unlink()
    with daemon.connect() as bystander:
        bystander.call("GetStatus")
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "No such file" in daemon.log(), "the complaint")
        status = bystander.call("GetStatus")
    assert status["frequency"] == status["effective_frequency"] == 499
