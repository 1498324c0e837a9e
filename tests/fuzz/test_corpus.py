"""Replays each fuzz target's corpus, under the sanitizers where there is such a build."""
import os
from pathlib import Path

import pytest

from support.programs import BUILD, run

HERE = Path(__file__).parent
TARGETS = sorted(path.stem.removeprefix("fuzz-") for path in HERE.glob("fuzz-*.c"))


@pytest.mark.parametrize("target", TARGETS)
def test_corpus_is_parsed_safely(target, tmp_path):
    replay = Path(os.environ.get("PROFD_SANITIZED_BUILD", BUILD)).resolve() / "tests" / "fuzz" / f"replay-{target}"
    run(replay, "--seeds", tmp_path)
    inputs = [*tmp_path.iterdir(), *(HERE / "corpus" / target).glob("*")]

    verdicts = run(replay, *inputs, env={**os.environ, "UBSAN_OPTIONS": "halt_on_error=1"}).stdout.splitlines()

    # All but the fuzzers' findings are valid. One that is refused would leave the fuzzer at the parser's first check.
    valid = {f"accepted {path}" for path in inputs if not path.name.startswith("found-")}
    assert len(verdicts) == len(inputs)
    assert valid and valid <= set(verdicts)
