import pytest
from harness import BUILD, run


@pytest.mark.parametrize("level", [4, 5])
def test_old_levels_compile_with_the_cuda_of_their_time(tmp_path, level):
    (tmp_path / "cuda_runtime.h").write_text("typedef struct CUstream_st *cudaStream_t;\n")
    (tmp_path / "library_types.h").write_text("#error CUDA 7 has no such file\n")
    run("cc", "-fsyntax-only", f"-I{tmp_path}", BUILD / f"linux/generated/v{level}/include/cudnn.h")
