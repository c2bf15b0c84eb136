import pytest

import ravel


@pytest.fixture
def gpu():
    """Whichever driver RAVEL_CUDA_DRIVER names: under ctest, the simulator."""
    try:
        return ravel.cuda()
    except ravel.Error as error:
        pytest.skip(f"no GPU: {error}")


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    return ravel.cpu() if request.param == "cpu" else request.getfixturevalue("gpu")
