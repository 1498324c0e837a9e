"""`profctl flame` as a command: its files, its refusals, and what it says about the recording."""
import pytest

from support import pprof
from support.pprof import sample
from support.programs import profctl, profctl_json
from support.store_names import NS, file_name

START_S = 1_772_334_720


@pytest.fixture
def store(tmp_path):
    """Two minutes from 03:12, with one between them that was not recorded."""
    (tmp_path / "windows").mkdir()
    for sequence, start_s in enumerate((START_S, START_S + 120), 1):
        samples = [sample("main;serve", 300, unit="web.service", second=1), sample("main;idle", 600, second=1),
                   sample("[incomplete: no unwind info];[unknown]", 300, unit="web.service", second=2)]
        comments = ["profd.host=web-1", "profd.capture=bpf", "profd.lost.ring_full=4"]
        window = pprof.encode(pprof.Profile(samples, start_s * NS, 60 * NS, comments=comments))
        (tmp_path / file_name(start_s * NS, 60 * NS, sequence)).write_bytes(window)
    return ["--store", tmp_path, "-S", "2026-03-01 03:12", "-U", "2026-03-01 03:15"]


def test_default_is_a_private_file_called_flame_html(minute, tmp_path):
    report = profctl_json("flame", "-i", minute, cwd=tmp_path)

    assert (report["path"], report["cpu_ns"]) == ("flame.html", 40 * NS)
    assert (tmp_path / "flame.html").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "flame.html").read_text() == profctl("flame", "-i", minute, "-o", "-").stdout


def test_extension_chooses_the_format_or_is_refused(minute, tmp_path):
    profctl("flame", "-i", minute, "-o", tmp_path / "a.SVG")
    refusal = profctl("flame", "-i", minute, "-o", tmp_path / "a.png", check=False)

    assert (tmp_path / "a.SVG").read_text().startswith("<?xml")
    assert refusal.returncode == 2 and ".html or .svg" in refusal.stderr and not (tmp_path / "a.png").exists()


def test_range_with_no_recording_leaves_an_earlier_graph_alone(store, tmp_path):
    (tmp_path / "flame.html").write_text("earlier")

    assert profctl("flame", *store, "-S", "2026-03-01 03:13", "-U", "03:14", cwd=tmp_path, check=False).returncode == 4
    assert (tmp_path / "flame.html").read_text() == "earlier"


def test_page_says_how_far_it_can_be_trusted(show, store):
    assert show("flame", *store, "-u", "web.service").text("reports").splitlines() == [
        "profd 2026-03-01 03:12:00 to 03:15:00 UTC", "web-1 · --unit=web.service",
        "CPU time", "12s", "Cores", "0.100", "Samples", "1200", "Complete", "50.0%", "Named", "50.0%", "Lost", "8",
        "Samples lost to ring_full: 8.", "Nothing was recorded from 2026-03-01 03:13:00 to 03:14:00 UTC."]


def test_percentages_count_what_frame_filters_took_out(show, store):
    assert show("flame", *store, "--focus", "serve").text("current") == "25.0% · 6.00 s · 0.050 cores in all"


def test_filter_that_matches_nothing_draws_an_empty_graph(show, store):
    assert show("flame", *store, "--comm", "absent").text("empty") == "No samples in this selection."


def test_folded_stacks_have_counts_and_no_timeline(show, tmp_path):
    (tmp_path / "in.folded").write_text("app;main;read 3\napp;main;write 1\n")
    page = show("flame", "-i", tmp_path / "in.folded")

    assert page.tooltip(0.9, 3)[::3] == ["write", "25.0% · 1 sample"]
    assert not page.element("timeline").is_displayed() and "1970" not in page.text("reports")
