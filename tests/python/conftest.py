"""The same tests run on the fake driver, or with --gpu on a real one with PyTorch and CuPy.

The fixture `xp` is an array library. A test that tunes takes `first_xp`, to run with only one.
"""

import functools
import os
import zlib

import pytest

os.environ.setdefault("FAKE_CUDA_COUNT", "2")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="use a real GPU, not the fake driver")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a real GPU")
    config.addinivalue_line("markers", "fake: needs the fake driver")


def pytest_ignore_collect(collection_path, config):
    """These import PyTorch."""
    return (collection_path.name.startswith("test_numpy_") and not config.getoption("gpu")) or None


def pytest_collection_modifyitems(config, items):
    other = "fake" if config.getoption("gpu") else "gpu"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


def library_names(config):
    return ["torch", "cupy"] if config.getoption("gpu") else ["exchange", "plain"]


def pytest_generate_tests(metafunc):
    if "xp" in metafunc.fixturenames:
        metafunc.parametrize("xp", library_names(metafunc.config), indirect=True)


@functools.cache
def library(name):
    import libraries

    return libraries.make(name)


@pytest.fixture
def xp(request):
    return library(request.param)


@pytest.fixture
def first_xp(request):
    return library(library_names(request.config)[0])


@pytest.fixture
def rng(request):
    import numpy

    return numpy.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(autouse=True)
def empty_database(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KTUNE_DB", str(tmp_path / "tuned.db"))
    monkeypatch.setenv("KTUNE_CACHE", str(tmp_path_factory.getbasetemp() / "code"))
    monkeypatch.delenv("KTUNE_TUNING", raising=False)
