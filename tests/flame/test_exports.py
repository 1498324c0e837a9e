"""The SVG, and the files for other viewers.

The viewers are not in Debian. To load the files with them, set SPEEDSCOPE_DIR to the dist/release directory of the npm
package speedscope, and FIREFOX_PROFILER_CLI to the program of the npm package @firefox-devtools/profiler-cli.
"""
import json
import os
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

from support.pprof import sample
from support.programs import profctl, run, wait_until

SVG = "{http://www.w3.org/2000/svg}"
SECONDS_BY_STACK = {
    "web;main;serve;parse;copy": 18, "web;main;serve;sys_write": 6, "web;main;serve": 6, "job;main;squeeze;copy": 10}


def export(source, viewer):
    path = source.with_name(f"{viewer}.json")
    profctl("export", "-i", source, "--format", viewer, "-o", path)
    return path


def svg_frames(source):
    """The left edge, the width and the top of each frame, by its title."""
    profctl("flame", "-i", source, "-o", source.with_suffix(".svg"))
    picture = ElementTree.parse(source.with_suffix(".svg")).getroot()
    assert {node.tag.removeprefix(SVG) for node in picture.iter()} == {"svg", "style", "g", "title", "rect", "text"}
    return {title.text: [float(box.get(key)) for key in ("x", "width", "y")]
            for title, box, *_ in picture.iter(SVG + "g")}


def speedscope_stacks(path):
    file, seconds = json.loads(path.read_text()), Counter()
    [profile] = file["profiles"]
    for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
        seconds[";".join(file["shared"]["frames"][frame]["name"] for frame in stack)] += weight
    return {stack: ns / 1e9 for stack, ns in seconds.items()}


def firefox_stacks(path):
    file, seconds = json.loads(path.read_text()), Counter()
    shared = file["shared"]
    for table in (shared[name] for name in shared if name != "stringArray"):
        assert all(len(column) == table["length"] for name, column in table.items() if name != "length")

    def names(node):
        function = shared["frameTable"]["func"][shared["stackTable"]["frame"][node]]
        caller = shared["stackTable"]["prefix"][node]
        return [*(names(caller) if caller is not None else []),
                shared["stringArray"][shared["funcTable"]["name"][function]]]

    for thread in file["threads"]:
        assert thread["samples"]["time"] == sorted(thread["samples"]["time"])
        for node, weight in zip(thread["samples"]["stack"], thread["samples"]["weight"], strict=True):
            seconds[";".join([thread["processName"], *names(node)])] += weight
    return {stack: ms / 1e3 for stack, ms in seconds.items()}


each_viewer = pytest.mark.parametrize("viewer, read", [("speedscope", speedscope_stacks), ("firefox", firefox_stacks)])


@each_viewer
def test_each_stack_keeps_its_cpu_time(minute, viewer, read):
    assert read(export(minute, viewer)) == SECONDS_BY_STACK


@each_viewer
def test_hostile_names_stay_text(write_profile, hostile_names, viewer, read):
    path = export(write_profile([sample([name], comm=name) for name in hostile_names]), viewer)

    assert set(read(path)) == {f"{name};{name}" for name in hostile_names.values()}


def test_svg_frames_lie_under_their_callers_and_are_as_wide_as_their_cpu_time(minute):
    frames = svg_frames(minute)
    (left, whole, top), write = frames["all (40.000 s, 100.00%)"], frames["sys_write (6.000 s, 15.00%)"]

    assert len(frames) == 11
    assert write[:2] == pytest.approx([left + 0.7 * whole, 0.15 * whole], abs=1)
    assert top < frames["serve (30.000 s, 75.00%)"][2] < write[2]


def test_svg_is_well_formed_whatever_the_names(write_profile, hostile_names):
    names = {**hostile_names, "\uffff": "?"}
    frames = svg_frames(write_profile([sample([name]) for name in names], comments=["profd.host=<script>\x01"]))

    assert {title.rpartition(" (")[0] for title in frames} == {"all", "app", *names.values()}


def viewer_path(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable]).resolve()


@pytest.mark.optional
def test_speedscope_accepts_the_file(minute, browser):
    release, path = viewer_path("SPEEDSCOPE_DIR"), export(minute, "speedscope")
    schema = json.loads((release / "file-format-schema.json").read_text())
    pytest.importorskip("jsonschema").validate(json.loads(path.read_text()), schema)

    browser.get((release / "index.html").as_uri())
    wait_until(lambda: browser.find_elements(By.ID, "file"), "speedscope")[0].send_keys(str(path))
    wait_until(lambda: "03:12" in browser.title, "the import")
    body = browser.find_element(By.TAG_NAME, "body")
    ActionChains(browser).send_keys("3").perform()
    wait_until(lambda: "serve" in body.text, "the table of functions")
    assert "30.00s (75%)\n6.00s (15%)\nserve" in body.text


@pytest.mark.optional
def test_firefox_profiler_accepts_the_file(minute, tmp_path, monkeypatch):
    program = viewer_path("FIREFOX_PROFILER_CLI")
    monkeypatch.setenv("PROFILER_CLI_SESSION_DIR", str(tmp_path))
    try:
        run(program, "load", export(minute, "firefox"))
        threads = json.loads(run(program, "thread", "list", "--json").stdout)["threads"]
        found = {thread["tid"]: run(program, "thread", "functions", "--json", "--thread", thread["threadHandle"]).stdout
                 for thread in threads}
    finally:
        run(program, "stop", "--all", check=False)

    self_ms = {tid: {f["name"]: f["selfSamples"] for f in json.loads(text)["functions"] if f["selfSamples"]}
               for tid, text in found.items()}
    assert self_ms == {5: {"copy": 18_000, "serve": 6000}, 6: {"sys_write": 6000}, 9: {"copy": 10_000}}
