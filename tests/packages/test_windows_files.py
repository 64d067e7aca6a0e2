"""What Windows sees in each DLL and program: its properties, its imports and its exports."""

import json
import re
import zipfile

import pefile
import pytest
from harness import MINGW, NINE_DLLS, answers, dll_exports, healthy, windows, windows_tool, wine
from shipped import package

pytestmark = pytest.mark.packages


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The wheel has all that the archive has, and activate.dll."""
    folder = tmp_path_factory.mktemp("wheel")
    zipfile.ZipFile(package("_amd64.whl")).extractall(folder)
    return folder / "cudnnshim"


@pytest.fixture(scope="module")
def files(root):
    return [(file.name, file) for file in root.rglob("*") if file.suffix in (".dll", ".exe")]


def read(file, directory):
    image = pefile.PE(file, fast_load=True)
    image.parse_data_directories(pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{directory}"])
    return image


def test_each_file_says_that_it_is_the_shim_and_which_cudnn_it_imitates(files):
    version = package("_amd64.whl").name.split("-")[1]
    others = {
        "cudnnshim.dll": "imitates cuDNN 9,",
        "cudnnshim.exe": "imitates cuDNN 4 to 9",
        "activate.dll": "imitates cuDNN 4 to 9",
        "zlibwapi.dll": "zlib",
    }
    assert {*others, "cudnn64_4.dll", "cudnn64_9.dll", "cudnn_adv_train64_8.dll"} <= set(
        dict(files)
    )
    for name, file in files:
        image = read(file, "RESOURCE")
        (table,) = image.FileInfo[0][0].StringTable
        shown = {key.decode(): value.decode() for key, value in table.entries.items()}
        what = others.get(name) or "imitates cuDNN {} ".format(*re.findall(r"64_(\d+)\.", name))
        assert re.fullmatch(rf"cudnnshim: .*{what}.*not from NVIDIA\)", shown["FileDescription"])
        assert (shown["ProductName"], shown["FileVersion"]) == ("cudnnshim", version)
        (fixed,) = image.VS_FIXEDFILEINFO
        numbers = (*divmod(fixed.FileVersionMS, 1 << 16), fixed.FileVersionLS >> 16)
        assert ".".join(map(str, numbers)) == version


def test_the_files_need_only_windows_and_each_other(files):
    for name, file in files:
        imports = getattr(read(file, "IMPORT"), "DIRECTORY_ENTRY_IMPORT", [])
        needed = {entry.dll.decode().lower() for entry in imports}
        others = {each for each in needed if not each.startswith(("api-ms-win-", "cudnn64_"))}
        assert others <= {"kernel32.dll", "advapi32.dll", "shell32.dll", "ntdll.dll"}, name


def test_the_helper_exports_only_its_functions(root):
    assert dll_exports(root / "lib/cudnnshim/activate.dll") == {
        "cudnnshimActivate",
        "cudnnshimBeforeLoading",
    }


def test_the_shims_files_are_not_taken_for_cudnn(root, files, linked_for):
    program = linked_for(7, MINGW)
    path = [root / "lib/cudnnshim/v7/bin", *sorted({file.parent for _, file in files})]
    assert "found no usable cuDNN" in wine(program, path=path).stderr
    assert answers(wine(program, path=[*path, NINE_DLLS])) == healthy(7605)
    report = json.loads(windows_tool("doctor", "--json", windows(program), path=path).stdout)
    assert [choice["installs"] for choice in report["choices"]] == [[]]
