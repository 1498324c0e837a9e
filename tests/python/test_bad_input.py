"""A stack that cannot be read as it should is bounded and marked, and borrows no other function's name."""
import pytest

from support.pythons import functions, native_library, python_frames, record, stacks_under

pytestmark = pytest.mark.usefixtures("root")


def assert_marked(profile, marker, function="native_spin"):
    """Returns the Python functions of the samples in that function."""
    samples = [s for s in profile.samples if function in (frame.symbol for frame in s.frames)]
    assert sum(s.count for s in samples) > 100
    assert {s.stack[0] for s in samples} == {f"[incomplete: {marker}]"}
    return {tuple(functions(s)) for s in samples}


@pytest.mark.parametrize("value", ["itself", "unmapped", "noise", "zeroes"])
def test_a_broken_chain_ends_with_the_last_good_frame(python, tmp_path, value):
    command = python.workload("damaged", native_library(), python.offset("frame_previous"), value, seconds=0.3)
    assert assert_marked(record(tmp_path, command), "bad interpreter frame") == {("damaged",)}


@pytest.mark.parametrize("value", ["noise", "string"])
def test_a_frame_whose_code_is_something_else_gets_no_name(python, tmp_path, value):
    command = python.workload("damaged", native_library(), python.offset("frame_code"), value, seconds=0.3)
    assert assert_marked(record(tmp_path, command), "bad interpreter frame") == {()}


def test_a_code_object_that_is_not_in_memory_costs_only_its_own_name(python, tmp_path):
    command = python.workload("damaged", native_library(), python.offset("frame_code"), "unmapped", seconds=0.3)
    profile = record(tmp_path, command)
    assert {tuple(functions(s)) for s in profile.samples if "native_spin" in s.stack} == {("<module>", "[unknown]")}


def test_a_name_that_is_no_string_is_not_stored(python, tmp_path):
    compact_ascii = 0b11001 << python.offset("string_kind_bit") & 0xff
    command = python.workload("misnamed", native_library(), python.offset("code_name"), compact_ascii, seconds=0.3)
    profile = record(tmp_path, command)
    assert {functions(s)[-1] for s in profile.samples if "native_spin" in s.stack} == {"[unknown]"}


def test_a_very_deep_stack_keeps_its_innermost_frames(python, tmp_path):
    profile = record(tmp_path, python.workload("recursion", 3000, seconds=0.8), frequency=299)
    assert assert_marked(profile, "too deep", "spin") == {("descend",) * 1023 + ("spin",)}


@pytest.mark.parametrize("given, name, file", [
    ("'n' * 10**7, '/d' * 10**6 + '/f.py'", "n" * 512 + "...", "..." + ("/d" * 256 + "/f.py")[-512:]),
    (r"'spin\0more', 'a\udcff.py'", "spin\ufffdmore", "a\ufffd.py"),
    ("'', 'f.py'", "[unknown]", "f.py"),
], ids=["huge", "invalid", "empty"])
def test_odd_names_are_bounded_and_marked(python, tmp_path, given, name, file):
    profile = record(tmp_path, python.workload("names", given, seconds=0.2))
    assert set(stacks_under(profile, "spin")) == {("<module>", "names", "call_as", name, "spin")}
    assert {python_frames(s)[3].file for s in profile.samples if "spin" in functions(s)} == {file}
