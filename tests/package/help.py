"""What the programs say of themselves in --help, which the manuals and completions have to match."""
import re

from support.programs import PROFCTL, PROFD, run


def verbs():
    return re.findall(r"^  ([a-z]+) ", run(PROFCTL, "--help").stdout, re.MULTILINE)


def _options(help_text):
    """Options stand at the start of an indented line, and two spaces set their description off."""
    columns = re.findall(r"^ {2,6}(-.*?)(?:  |$)", help_text, re.MULTILINE)
    return {option for column in columns for option in re.findall(r"(?:^|, )(--?[A-Za-z][a-z-]*)", column)}


def verb_options(verb):
    return _options(run(PROFCTL, verb, "--help").stdout)


def daemon_options():
    return _options(run(PROFD, "--help").stdout)


def long_ones(options):
    return {option for option in options if option.startswith("--")}
