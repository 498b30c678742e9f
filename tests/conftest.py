import os
import shutil
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACESIM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("FACESIM_TEST_DATA"):
        pytest.skip("FACESIM_TEST_DATA does not name the folder of real data")
    return Path(os.environ["FACESIM_TEST_DATA"])


def unpack(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def yale_path(real_data, tmp_path_factory):
    return unpack(real_data / "yale-b.tar.xz", tmp_path_factory) / "CroppedYale"


@pytest.fixture(scope="session")
def ict_path(real_data, tmp_path_factory):
    return unpack(real_data / "ict-facekit.tar.xz", tmp_path_factory) / "ict-facekit"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield (started := playwright.chromium.launch(executable_path=program))
        started.close()
