"""The set-up of each section of examples.md, named as its heading is. All are made of stand-ins."""

import shutil

from fixing import EIGHT, KIT, NINE, OLD_NINE, put_all, tensorflow
from harness import BUILD, CPU_CUDNN, CPU_DRIVER, FAULTY, PACKAGES, TOOL, library, run, shim, venv
from stand_ins import Release, put
from test_kernel_verdicts import MACHINE_CODE, PTX, with_kernels
from test_probes import Torch, put_torch


def wheels_of(user):
    return user.home / "env" / PACKAGES / "nvidia"


def with_its_libraries(user, release, *links, cudnn=None):
    user.has_gpu("86", 12040)
    program = user.program(release, *links)
    return put_all(cudnn or release, program.parent / "lib")


def a_healthy_program(user):
    with_its_libraries(user, NINE)


def the_machine_alone(user):
    user.has_gpu("86", 12040)
    put_all(NINE, user.home / "cudnn")


def a_package_built_for_another_cudnn(user):
    user.has_gpu("86", 12040)
    path = "-Wl,-rpath,$ORIGIN/../nvidia/cuda_runtime/lib"
    user.package(EIGHT, KIT.front(EIGHT), path)
    KIT.put_cudnn(NINE, wheels_of(user) / "cudnn/lib")
    put(KIT.companion("cudart", 12), wheels_of(user) / "cuda_runtime/lib")
    for stem in ("cublas", "cublasLt"):
        put(KIT.companion(stem, 12), wheels_of(user) / "cublas/lib")


def libraries_that_are_not_installed(user):
    user.has_gpu("86", 12040)
    user.program(NINE)


def libraries_where_the_program_does_not_look(user):
    user.has_gpu("86", 12040)
    user.program(NINE, own_path=None)
    user.variables["CUDNN_PATH"] = put_all(NINE, user.home / "cuda/lib").parent


def a_program_that_cannot_be_edited(user):
    libraries_where_the_program_does_not_look(user)
    (user.home / "app/prog").chmod(0o555)


def a_cudnn_that_is_too_old_for_the_framework(user):
    user.has_gpu("86", 12040)
    tensorflow(user, NINE, "9.5")
    folder = put_all(OLD_NINE._replace(cuda=12), user.home / "cuda/lib")
    for stem in ("cufft", "cusolver", "cusparse"):
        library(folder / f"lib{stem}.so.{12 if stem == 'cusparse' else 11}")
    user.variables["LD_LIBRARY_PATH"] += f":{folder}"


def a_framework_that_is_tried(user):
    user.has_gpu("86", 12040)
    venv(user.home / "env")
    put_torch(user.home / "env" / PACKAGES / "torch", on_gpu="'CRASH' in os.environ and os.abort()")


def a_framework_that_cannot_be_tried(user):
    a_framework_that_is_tried(user)
    put_torch(user.home / "env" / PACKAGES / "torch", on_import="import sympy")


def a_repair_that_does_harm(user):
    torch = Torch(user.home)
    user.variables = torch.variables
    torch.is_harmed_by_its_repair()


def a_build_for_the_cpu(user):
    a_framework_that_is_tried(user)
    put_torch(user.home / "env" / PACKAGES / "torch", cuda=None)


def two_releases_in_one_process(user):
    user.has_gpu("86", 12040)
    for name, release in (("one", NINE), ("other", NINE._replace(minor=16))):
        put_all(release, user.home / "app" / name)
    source = user.home / "prog.c"
    source.write_text("""#include <dlfcn.h>
        int main() {
          dlopen("app/one/libcudnn_graph.so.9", RTLD_NOW);
          return !!dlopen("app/other/libcudnn_graph.so.9", RTLD_NOW);
        }""")
    run("cc", source, "-o", user.home / "app/prog")


def a_cudnn_that_lacks_a_function(user):
    with_its_libraries(
        user, NINE, KIT.front(NINE), "-DNEWER_FUNCTION", cudnn=OLD_NINE._replace(cuda=12)
    )


def a_damaged_cudnn(user):
    folder = with_its_libraries(user, NINE)
    (folder / "libcudnn_cnn.so.9").write_bytes(b"")


def a_mixed_cudnn(user):
    put(KIT.part(OLD_NINE, "ops"), with_its_libraries(user, NINE))


def a_gpu_or_a_driver_that_is_too_old(user):
    with_its_libraries(user, NINE, cudnn=Release(9, 16, 12, 75))


def kernels_for_another_gpu(user):
    for name, kind in (("app", MACHINE_CODE), ("other", PTX)):
        own = with_kernels(user.home / name / "lib/libown.so", kind, 75)
        put_all(NINE, user.program(NINE, KIT.front(NINE), own, folder=name).parent / "lib")


def a_cudnn_with_a_known_bug(user):
    with_its_libraries(user, NINE, cudnn=Release(9, 10, 12, 50))


def trouble_with_the_driver(user):
    with_its_libraries(user, NINE)
    for name, status in (("stubs", 34), ("upgraded", 803)):
        put(KIT.driver(status), user.home / name)


def what_files_do_not_tell(user):
    with_its_libraries(user, NINE, '-DCOMPOSED="libcudnn.so.%d"')
    library(user.home / "static.so", 'const char* variable = "CUDNN_LOGDEST_DBG";')
    venv(user.home / "env")


def source_code(user):
    (user.home / "src").mkdir()
    call = "cudnnGetConvolutionForwardAlgorithm(0, 0, 0, 0, 0, 0, 0, 0);"
    (user.home / "src/conv.c").write_text(f"#include <cudnn.h>\nvoid f(void) {{ {call} }}\n")


def installing_and_uninstalling(user):
    with_its_libraries(user, EIGHT, cudnn=NINE)
    put(KIT.front(EIGHT), user.home / "app/lib")
    put(KIT.companion("cudart", 12), user.home / "app/lib")


def a_repair_that_no_longer_holds(user):
    installing_and_uninstalling(user)
    user.fix(user.home / "app", check=True)
    put(KIT.front(EIGHT), user.home / "upgrade")


def a_download_that_fails(user):
    libraries_that_are_not_installed(user)
    user.has()


def the_selftest(user):
    user.variables |= {"CUDNNSHIM_PATH": CPU_CUDNN, "LD_LIBRARY_PATH": CPU_DRIVER}
    user.has("tail")


def a_cudnn_that_cannot_work(user):
    with_its_libraries(user, EIGHT, cudnn=Release(9, 16, 12, 75))
    user.run(TOOL, "install", user.home / "app", check=True)


def a_program_that_finds_no_cudnn(user):
    program = user.program(EIGHT)
    for file in (shim(8), KIT.companion("cudart", 12)):
        put(file.resolve(), program.parent / "lib").rename(program.parent / "lib" / file.name)
    library(user.home / "cudnn/libcudnn.so.9").write_bytes(b"")


def a_crash_inside_cudnn(user):
    shutil.copy(BUILD / "linux/tests/crash", user.home / "prog")
    shutil.copytree(FAULTY, user.home / "cudnn", symlinks=True)
    shutil.copy(shim(9), user.home)


def a_program_that_ignores_errors(user):
    shutil.copy(shim(8), user.home)
    (user.home / "prog.py").write_text(
        "import ctypes\ncudnn = ctypes.CDLL('./libcudnn.so.8')\n"
        "cudnn.cudnnCreate(ctypes.byref(ctypes.c_void_p()))\n"
        "cudnn.cudnnScaleTensor(None, None, None, None)\n"
    )
    user.has("python3", "tail")


def mistakes_in_a_command(user):
    (user.home / "notes.txt").write_text("some notes\n")


def the_help(user):
    pass
