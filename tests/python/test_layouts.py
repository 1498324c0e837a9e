"""What profd assumes of an interpreter, against that interpreter's own headers and answers."""
from support.programs import FIXTURES, ROOT, build_fixture, run


def test_the_table_agrees_with_the_headers(python):
    assert f"The table for {python.version} agrees" in run(ROOT / "scripts/python-layout", python.path).stdout


def test_each_instruction_gets_the_line_that_python_gives(python):
    library = build_fixture(ROOT / "lib/runtime/python/lines.c", "-shared", "-fPIC", f"-I{ROOT}/lib")
    assert int(run(python.path, FIXTURES / "python/compare_lines.py", library).stdout) > 10000
