"""Copies of the working tree, for tests that build it their own way."""
import shutil

from support.programs import ROOT


def copy_sources(destination):
    def is_generated(path):
        return path.name in (".git", "__pycache__", "node_modules") or (path / "meson-private").is_dir()

    def ignored(directory, names):
        return [name for name in names if is_generated(ROOT / directory / name)]

    return shutil.copytree(ROOT, destination, symlinks=True, ignore=ignored)
