import pytest

from support import pprof
from support.browser import Page, chromium
from support.programs import profctl
from support.store_names import NS

START_S = 1_772_334_720  # 2026-03-01 03:12:00 UTC


@pytest.fixture(autouse=True)
def utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture
def write_profile(tmp_path):
    def write(samples, start_s=START_S, duration_s=60, comments=(), name="in.pb.gz"):
        profile = pprof.Profile(samples, start_s * NS, duration_s * NS, comments=comments)
        (tmp_path / name).write_bytes(pprof.encode(profile))
        return tmp_path / name

    return write


@pytest.fixture
def minute(write_profile):
    """40 s of CPU time: a steady web server has three quarters, and a job that bursts at 03:12:30 has the rest."""
    web = {"comm": "web", "unit": "web.service", "pid": 5}
    job = {"comm": "job", "unit": "cron.service", "pid": 9}
    return write_profile([
        *(pprof.sample("main;serve;parse;copy", 30, second=s, tid=5, **web) for s in range(60)),
        *(pprof.sample("main;serve;sys_write_[k]", 10, second=s, tid=6, **web) for s in range(60)),
        *(pprof.sample("main;serve", 10, second=s, tid=5, **web) for s in range(60)),
        *(pprof.sample("main;squeeze_[j];copy", 500, second=s, tid=9, **job) for s in (30, 31)),
    ], comments=["profd.host=web-1"])


@pytest.fixture
def hostile_names():
    """Each with how it is to be shown."""
    plain = ["</script><script>document.title='run'</script>", "<!--<script>", "<img src=x onerror=alert(1)>",
             "<module>", "\"'\\`${x}`", "&amp;]]>", "a;b 12", "@DATA@", "__proto__", "日本語🔥"]
    return {**{name: name for name in plain}, "two\nlines": "two?lines", "\x1b[2Jx": "?[2Jx", "a\u202eb": "a?b",
            "caf\udce9": "caf\ufffd"}


@pytest.fixture(scope="package")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page that a profctl command writes. The test fails if that page logs any error."""
    pages = []

    def run(*argv, **options):
        path = tmp_path / f"{len(pages)}.html"
        profctl(*argv, "-o", path)
        pages.append(Page(browser, path, **options))
        return pages[-1]

    yield run
    assert pages[-1].errors() == []
