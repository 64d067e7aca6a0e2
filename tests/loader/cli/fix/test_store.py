"""What is fetched, what it costs, who uses it, and how to get the same again."""

import re
import shlex
import shutil

import pytest
from fixing import EIGHT, KEPLERS, NINE, User
from harness import CARD, TOOL
from install_tools import snapshot
from mirror import CUDNNS, only_from, wheels, write_wheel


def cudnns(user):
    return sorted(name.removeprefix("nvidia-cudnn-") for name in user.stored() if "cudnn" in name)


def listing(user):
    return user.run(TOOL, "store", check=True).stdout


@pytest.mark.parametrize(
    ("clients", "fetched"),
    [
        ([EIGHT], ["cu12-8.9.0.1"]),
        ([EIGHT, NINE], ["cu12-9.16.0.1"]),
        # A cuDNN for CUDA 12 would need a second cuBLAS.
        ([KEPLERS, NINE], ["cu11-8.9.0.1", "cu12-9.16.0.1"]),
    ],
)
def test_a_client_gets_its_own_major_unless_nine_comes_anyway(user, clients, fetched):
    commands = [user.package(each, name=f"net{each.major}") for each in clients]
    done = user.fix(*CARD, commands[0][0], check=True)
    assert (cudnns(user), done.stderr.count("Fetching cuDNN")) == (fetched, len(fetched))
    assert [user.run(*each).returncode for each in commands] == [0] * len(clients)


def test_where_its_own_major_is_not_on_offer_it_gets_nine(user):
    program = user.program(EIGHT)
    nines = wheels(cudnns=tuple(each for each in CUDNNS if each.major == 9))
    user.fix(*CARD, program, check=True, **only_from(nines))
    assert (cudnns(user), user.run(program).returncode) == (["cu12-9.16.0.1"], 0)


def test_the_plan_gives_the_sizes(user):
    plan = user.fix("--dry-run", *CARD, user.program(NINE)).stdout
    sizes = list(map(int, re.findall(r"about (\d+) MB\)", plan)))
    assert len(sizes) == 3
    assert f"about {sum(sizes)} MB to download" in plan


@pytest.mark.parametrize("name", ["nvidia-cudnn-cu12-9.16.0.1", "nvidia-cudnn-cu12-from-9.0.0"])
def test_a_damaged_entry_is_mended_where_it_is(user, name):
    """The second is as earlier releases named it."""
    user.fix(user.program(NINE, folder="other"), check=True)
    entry = (user.store / "nvidia-cudnn-cu12-9.16.0.1").rename(user.store / name)
    program = user.program(NINE)
    assert "Fetching" not in user.fix(program, check=True).stderr
    next(entry.rglob("libcudnn_ops.so.9")).unlink()
    assert user.run(program).returncode != 0
    user.fix(program, check=True)
    assert (list(user.store.glob("*cudnn-*")), user.run(program).returncode) == ([entry], 0)


def test_it_tells_who_uses_an_entry_and_removes_only_the_unused(user):
    old, new = user.program(KEPLERS, folder="old"), user.package(NINE)
    user.fix("--gpu", "3.7", "--driver", "11.4", old, check=True)
    user.fix(*CARD, new[0], check=True)
    assert re.search(r"cudnn-cu11-8.7.0.1: .* MB, used by ~/old\n", listing(user))
    assert re.search(r"cublas-cu12: .* MB, used by ~/env\n", listing(user))

    user.run(TOOL, "uninstall", old, check=True)
    user.run(TOOL, "store", "clear", "--unused", check=True)
    assert [name for name in user.stored() if "cu11" in name] == []
    assert (len(user.stored()), user.run(*new).returncode) == (3, 0)

    done = user.run(TOOL, "store", "remove", " NVIDIA-cublas-cu12: ", check=True)
    assert ("used by ~/env" in done.stdout, len(user.stored())) == (True, 2)
    assert user.run(*new).returncode != 0
    assert (user.fix(*CARD, new[0]).returncode, user.run(*new).returncode) == (0, 0)


def test_an_entry_of_an_earlier_release_is_never_taken_for_unused(user):
    program = user.program(NINE)
    user.fix(program, check=True)
    (user.store / "cudnnshim-users.jsonl").unlink()
    user.run(TOOL, "store", "clear", "--unused", check=True)
    assert (listing(user).count("no record of what uses it"), user.run(program).returncode) == (
        3,
        0,
    )


@pytest.mark.parametrize("name", ["..", "../app", "nvidia-cufft-cu12", ""])
def test_only_an_entry_can_be_removed(user, name):
    user.fix(user.program(NINE), check=True)
    before = snapshot(user.home)
    assert (user.run(TOOL, "store", "remove", name).returncode, snapshot(user.home)) == (2, before)


def test_an_interrupted_download_is_shown_and_can_be_deleted(user):
    left = user.store / ".cudnnshim-unfinished-1/pip"
    left.mkdir(parents=True)
    (left / "cudnn.whl").write_bytes(bytes(3_000_000))
    assert "3 MB of an unfinished download" in listing(user)
    user.run(TOOL, "store", "clear", "--unused", check=True)
    assert list(user.store.iterdir()) == []


def test_the_last_line_gives_a_colleague_the_same_releases(user, tmp_path):
    user.program(NINE)
    older = wheels(cudnns=(NINE,))
    line = user.fix(*CARD, "app", check=True, **only_from(older)).stdout.splitlines()[-1]

    later = shutil.copytree(wheels(), tmp_path / "later")
    write_wheel(later, "nvidia-cublas-cu12", "12.9", "cublas/lib", [])
    (tmp_path / "colleague").mkdir()
    colleague = User(tmp_path / "colleague")
    program = colleague.program(NINE)
    colleague.run(*shlex.split(line.partition(": ")[2]), check=True, **only_from(later))
    assert (colleague.stored(), colleague.run(program).returncode) == (user.stored(), 0)


@pytest.mark.parametrize("pin", ["cublas==12", "nvidia-cublas-cu12", "nvidia-cudnn-cu12==new"])
def test_a_pin_that_is_not_understood(user, pin):
    done = user.fix("--pin", pin, user.program(NINE))
    assert (done.returncode, pin in done.stderr, user.store.exists()) == (2, True, False)
