#!/usr/bin/python3
"""How much CPU time the browser's main thread takes to answer each kind of input on the flame graph page."""
import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import pprof  # noqa: E402
from support.browser import Page, chromium  # noqa: E402
from support.programs import profctl  # noqa: E402
from support.store_names import NS  # noqa: E402

SIZES = (1000, 100_000)
N_FUNCTIONS = 20_000
SECONDS = 900


def make_profile(n_stacks):
    """Each stack branches off an earlier one, so that the tree has both wide trunks and a fringe, as real ones do."""
    rng = random.Random(1)
    stacks = [("main",)]
    for _ in range(n_stacks):
        trunk = rng.choice(stacks)
        branch = (f"module{n % 97}::Class{n % 1009}::method{n}" for n in rng.sample(range(N_FUNCTIONS), 12))
        stacks.append((*trunk[:rng.randint(len(trunk) // 2 + 1, len(trunk))], *branch))
    assert len(set(stacks)) > n_stacks

    samples = [pprof.sample(stack, int(rng.paretovariate(1.5)), comm=f"program{n % 4}", second=rng.randrange(SECONDS))
               for n, stack in enumerate(stacks[1:])]
    return pprof.Profile(samples, 1_772_334_000 * NS, SECONDS * NS)


def thread_ms(driver):
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def measure(driver, path):
    """The CPU time of each repetition of each input, in milliseconds."""
    driver.execute_cdp_cmd("Performance.enable", {})
    page = Page(driver, path)
    times = {"Load": [thread_ms(driver)]}

    def repeat(name, act, arguments, then="0"):
        times[name] = []
        for argument in arguments:
            before = thread_ms(driver)
            act(argument)
            times[name].append(thread_ms(driver) - before)
        page.press(*then)

    repeat("Hover", lambda n: page.tooltip(n / 20, 3), range(1, 20))
    repeat("Zoom in or out", lambda n: page.click(n / 20, n % 2 * 3), range(1, 20))
    repeat("Select a range", lambda n: page.drag(0.01, n / 20), range(1, 20))
    repeat("Invert", page.press, "i" * 10, then="/")
    repeat("Type in the search", page.press, "method1234", then="\n0")
    assert page.errors() == []
    return times


def main():
    results = []
    with tempfile.TemporaryDirectory() as directory:
        for n_stacks in SIZES:
            profile, source = make_profile(n_stacks), Path(directory, "in.pb.gz")
            page = source.with_name("flame.html")
            source.write_bytes(pprof.encode(profile))
            profctl("flame", "-i", source, "-o", page)
            depth = statistics.mean(len(sample.stack) for sample in profile.samples)
            print(f"{n_stacks:,} stacks, {depth:.0f} frames deep: a page of {page.stat().st_size / 1e6:.1f} MB")
            with chromium(1600, 900) as driver:
                results.append(measure(driver, page))

    print(f"\n{'median / worst, ms':20}", *(f"{n:>14,}" for n in SIZES))
    for name in results[0]:
        print(f"{name:20}", *(f"{statistics.median(r[name]):7.0f} / {max(r[name]):4.0f}" for r in results))


if __name__ == "__main__":
    main()
