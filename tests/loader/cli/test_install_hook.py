"""The import hook, for a client in a Python that cannot be edited."""

import pytest
from fixing import EIGHT, KIT, NINE, client_flags, put_all
from harness import BASE_PYTHON, PACKAGES, TOOL, library, venv
from install_tools import snapshot
from serving import MAPS, cublas_in
from shipped import environment
from stand_ins import put

WORK = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).work())"
IMPORTED = "import ctypes, net, sys; sys.exit(ctypes.CDLL(net.__path__[0] + '/libnet.so').work())"


def repaired(user, packages):
    client = put(KIT.build("libnet.so", *client_flags(EIGHT)), packages / "net")
    client.chmod(0o555)
    (packages / "net/__init__.py").touch()
    put_all(NINE, packages / "nvidia/cudnn/lib")
    user.fix(user.home / "env", check=True)
    assert (packages / "net.cudnnshim.pth").exists()
    return client


@pytest.fixture
def client(user):
    venv(user.home / "env")
    return repaired(user, user.home / "env" / PACKAGES)


def test_it_acts_only_for_its_package_and_also_after_a_move(user, client):
    root = (user.home / "env").rename(user.home / 'it\'s "moved" é')
    python, client = root / "bin/python", root / PACKAGES / "net" / client.name
    for words in ([WORK, client], [IMPORTED]):
        assert user.run(python, "-B", "-c", *words).returncode == 0
    for script in ("", "import ctypes; ctypes.CDLL(None); ctypes.CDLL('libm.so.6');"):
        done = user.run(python, "-B", "-c", script + MAPS, check=True)
        assert ("libcud" in done.stdout, done.stderr) == (False, "")
    assert "_ctypes" not in user.run(python, "-c", MAPS).stdout


def test_it_works_in_a_python_that_inherits_those_packages(user, client):
    inherit = f"import site; site.addsitedir({str(client.parents[1])!r}); "
    assert user.run(BASE_PYTHON, "-I", "-B", "-c", inherit + IMPORTED).returncode == 0


@pytest.mark.packages
@pytest.mark.parametrize("name", ["theano-0.9", "python-newest"])
def test_it_works_on_python_3_5_and_the_newest(user, name):
    user.run(environment(name) / "bin/python", "-m", "venv", "--without-pip", "env", check=True)
    (packages,) = user.home.glob("env/lib/python3*/site-packages")
    client = repaired(user, packages)
    for words in ([WORK, client], [IMPORTED]):
        user.run(user.home / "env/bin/python", "-c", *words, LC_ALL="C.UTF-8", check=True)


def test_an_upgrade_of_the_client_ends_it(user, client):
    python = user.home / "env/bin/python"
    client.unlink()
    library(client, "int work(void) { return 0; }")
    assert "libcud" not in user.run(python, "-B", "-c", f"import net; {MAPS}", check=True).stdout
    user.fix(python, check=True)
    assert not list(user.home.rglob("*cudnnshim*"))


def test_it_is_silent_when_its_libraries_are_gone(user, client):
    for file in client.parents[1].glob("net.cudnnshim.libs/lib*"):
        file.unlink()
    assert user.run(user.home / "env/bin/python", "-c", "import net").stderr == ""


def test_a_script_that_asks_for_a_library_itself(user):
    python = venv(user.home / "env")
    cublas_in(user.home / "env" / PACKAGES / "nvidia/cublas/lib")
    command = (python, "-B", "-c", "import ctypes; ctypes.CDLL('libcublas.so.12')")
    before = snapshot(user.home)
    user.fix("--", *command, check=True)
    assert user.run(*command).returncode == 0
    # Its files do not show the need.
    user.fix(python)
    assert user.run(*command).returncode == 0
    user.run(TOOL, "uninstall", python, check=True)
    assert snapshot(user.home) == before
