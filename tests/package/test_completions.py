"""What real shells offer at a tab."""
import os
import pty
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from package.help import daemon_options, long_ones, verb_options, verbs
from support.programs import BUILD, ROOT, run, wait_until

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
COMPLETIONS = ROOT / "shell-completion"

BASH_SCRIPT = f"""
source {BASH_COMPLETION}
source {shlex.quote(str(COMPLETIONS))}/bash/profctl
COMP_LINE=$1 COMP_POINT=${{#1}} COMP_WORDS=("${{@:2}}") COMP_CWORD=$(($# - 2))
"_$2" "$2"
echo "${{COMPREPLY[@]}}"
"""

# A tab inserts every match, and the programs only write down their arguments.
ZSHRC = f"""
fpath=({shlex.quote(str(COMPLETIONS))}/zsh $fpath)
autoload -U compinit && compinit -u -D
_insert_all() {{ _main_complete; compstate[insert]=all }}
zle -C insert-all complete-word _insert_all
bindkey '^I' insert-all
profctl profd() {{ print -r -- "$@" > $ZDOTDIR/new; mv $ZDOTDIR/new $ZDOTDIR/arguments }}
"""


def bash(directory):
    if not BASH_COMPLETION.exists():
        pytest.skip("needs bash-completion")

    def complete(line):
        return run("bash", "-c", BASH_SCRIPT, "bash", line, *line.split(" "), cwd=directory,
                   env={"PATH": f"{BUILD}:{os.defpath}"}).stdout.split()

    yield complete


def zsh(directory):
    if not shutil.which("zsh"):
        pytest.skip("needs zsh")

    (directory / ".zshrc").write_text(ZSHRC)
    arguments = directory / "arguments"
    keyboard, terminal = pty.openpty()

    def complete(line):
        os.write(keyboard, f"{line}\t\n".encode())
        wait_until(arguments.exists, f"zsh to complete '{line}'")
        os.read(keyboard, 1 << 16)
        words = arguments.read_text().split()
        arguments.unlink()
        return words[line.count(" ") - 1:]

    with subprocess.Popen(["zsh", "--no-global-rcs", "-i"], stdin=terminal, stdout=terminal, stderr=terminal,
                          cwd=directory, start_new_session=True,
                          env={"PATH": os.defpath, "TERM": "vt100", "ZDOTDIR": directory}) as shell:
        yield complete
        shell.kill()
    os.close(keyboard)
    os.close(terminal)


@pytest.fixture(scope="module", params=[bash, zsh])
def offered(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("shell")
    (directory / "monday.pb.gz").touch()
    for complete in request.param(directory):
        yield lambda line: {word.rstrip("=") for word in complete(line)}


def test_every_verb_is_offered(offered):
    assert offered("profctl ") == set(verbs())
    assert offered("profctl --store /tmp ti") == {"timeline"}


def test_exactly_the_options_of_a_verb_are_offered(offered):
    assert {v: offered(f"profctl {v} --") for v in verbs()} == {v: long_ones(verb_options(v)) for v in verbs()}


def test_exactly_the_daemons_options_are_offered(offered):
    assert offered("profd --") == long_ones(daemon_options())


@pytest.mark.parametrize("line, values", [
    ("profctl top --by p", {"pid", "pod"}),
    ("profctl export --format f", {"folded", "firefox"}),
    ("profctl status --format p", {"prometheus"}),
    ("profctl flame -i mon", {"monday.pb.gz"}),
    ("profctl record -F 99 -- sha256s", {"sha256sum"}),
    ("profd --capture ", {"auto", "bpf", "perf"}),
])
def test_values_are_offered(offered, line, values):
    assert offered(line) == values
