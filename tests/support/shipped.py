"""What .ci/package and .ci/make_env.py have made, and how a user installs it."""

import shutil

from harness import BASE_PYTHON, BUILD, ROOT, run


def package(ending):
    (file,) = (BUILD / "dist").glob(f"cudnnshim-*{ending}")
    return file


def environment(name):
    folder = BUILD / "env" / name
    assert (folder / "recipe.txt").exists(), f"{folder} is missing: see docs/testing.md"
    return folder


def unpacked(ending, folder):
    shutil.unpack_archive(package(ending), folder)
    (prefix,) = folder.iterdir()
    return prefix


def venv_with(root, *specs, base=BASE_PYTHON, flags=()):
    run(base, "-m", "venv", *flags, root)
    run(root / "bin/python", "-m", "pip", "install", "-q", *specs, timeout=1800)
    return root / "bin/python"


def git_url(folder):
    """A repository of the working tree, so that what is not committed yet is tested too."""
    git = ("git", f"--git-dir={folder}", f"--work-tree={ROOT}")
    run("git", "init", "--bare", "--initial-branch=main", folder)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "test")
    return folder.as_uri()
