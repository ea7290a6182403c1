"""When a call tunes, and what comes of it."""

import contextlib
import os
import pickle
import pty
import re
import signal
import subprocess
import sys
import threading
import time
import types

import pytest

import kernels
import ktune
from ktune import _program, _tuning

N = 1000


@pytest.fixture
def runs(monkeypatch):
    """The tuning runs that have begun."""
    begun = []
    start = _tuning.Run.start
    monkeypatch.setattr(_tuning.Run, "start", lambda run: (begun.append(run), start(run)))
    return begun


def apply(saxpy, xp, n):
    """Call it, and check that it was applied exactly once."""
    x, y = xp.array(range(n)), xp.array([1] * n)
    saxpy(n, 2, x, y)
    assert xp.read(y) == [2 * i + 1 for i in range(n)]
    return saxpy.last.match


def test_a_call_tunes_only_where_no_winner_serves(first_xp, runs):
    saxpy = kernels.saxpy()
    assert (apply(saxpy, first_xp, 0), len(runs)) == ("default", 0)
    assert (apply(saxpy, first_xp, N), len(runs)) == ("exact", 1)
    for n in (4 * N, N // 4, N + 1, 0):
        assert (apply(saxpy, first_xp, n), len(runs)) == ("nearest", 1)
    assert (apply(saxpy, first_xp, 4 * N + 1), len(runs)) == ("exact", 2)
    assert (apply(kernels.saxpy(), first_xp, N), len(runs)) == ("exact", 2)
    assert ktune.best("saxpy", n=4 * N + 1) == saxpy.last


@pytest.mark.fake
def test_edited_params_and_constraints_are_obeyed(first_xp, runs):
    apply(kernels.saxpy(), first_xp, N)
    wider = {"params": {"block": [128, 256], "items": [1, 4]}}
    for changes, config, count in [
        (wider, {"block": 256, "items": 4}, 2),
        (wider, {"block": 256, "items": 4}, 2),
        (wider | {"constraints": ["block < 256"]}, {"block": 128, "items": 4}, 3),
    ]:
        saxpy = kernels.saxpy(**changes)
        apply(saxpy, first_xp, N)
        assert (saxpy.last.config, len(runs)) == (config, count)


def test_a_range_is_tuned_once(first_xp, runs):
    saxpy = kernels.saxpy(ranges={"n": (16, 4096)}, max_distance=1, budget="1s")
    for n in (N, 16, 4096, 77):
        assert apply(saxpy, first_xp, n) in ("exact", "nearest")
    assert len(runs) == 1


@pytest.mark.fake
def test_an_edit_of_the_source_file_is_noticed(first_xp, tmp_path):
    source = tmp_path / "scale.cu"
    source.write_text(kernels.SCALE)
    scale = kernels.scale(source)
    source.write_text(kernels.SCALE.replace("a * x[i]", "x[i] * a"))
    with pytest.raises(ktune.InvalidError, match="make it again"):
        scale(first_xp.array([0]), first_xp.array([1]), 2, 1)


@pytest.mark.fake
def test_tuning_can_be_turned_on_later(first_xp):
    saxpy = kernels.saxpy(tuning="off")
    assert apply(saxpy, first_xp, N) == "default"
    saxpy.tuning = "on"
    assert apply(saxpy, first_xp, N) == "exact"


def test_a_capture_never_tunes(first_xp, runs):
    saxpy = kernels.saxpy()
    x, y = first_xp.array([1] * N), first_xp.array([0] * N)

    def work():
        saxpy(N, 3, x, y)
        with pytest.raises(ktune.InvalidError, match="capturing"):
            saxpy.tune(N, 3, x, y)

    replay = first_xp.capture(work)
    assert not runs
    assert apply(saxpy, first_xp, N) == "exact"
    replay()
    assert first_xp.read(y) == [3] * N


def test_calls_go_on_while_the_background_tunes(first_xp, runs):
    may_go_on = threading.Event()

    def reference(n, a, x, y):
        may_go_on.wait()
        first_xp.write(
            y, [a * p + q for p, q in zip(first_xp.read(x), first_xp.read(y), strict=True)]
        )

    saxpy = kernels.saxpy(tuning="background", reference=reference)
    try:
        assert [apply(saxpy, first_xp, n) for n in (N, N, 9 * N)] == ["default"] * 3
    finally:
        may_go_on.set()
    x, y = first_xp.array([1] * N), first_xp.array([0] * N)
    saxpy.wait()
    assert (apply(saxpy, first_xp, N), len(runs)) == ("exact", 1)
    first_xp.capture(lambda: saxpy(N, 3, x, y))()
    assert first_xp.read(y) == [3] * N


@pytest.mark.fake
def test_a_failure_in_the_background_warns_and_is_not_repeated(first_xp, runs):
    saxpy = kernels.saxpy(tuning="background", reference=lambda *_: 1 / 0)
    with pytest.warns(ktune.TuningWarning, match="ZeroDivisionError"):
        apply(saxpy, first_xp, N)
        runs[0].join()
    assert (apply(saxpy, first_xp, N), len(runs)) == ("default", 1)
    with pytest.raises(ktune.Error, match="ZeroDivisionError"):
        saxpy.wait()


def wrong_saxpy(n, a, x, y):
    """It leaves `y` as it is."""


@pytest.mark.fake
def test_a_default_that_failed_in_the_background_is_not_launched_again(first_xp, runs):
    saxpy = kernels.saxpy(tuning="background", reference=wrong_saxpy)
    with pytest.warns(ktune.TuningWarning, match="wrong-result"):
        apply(saxpy, first_xp, N)
        runs[0].join()
    for _ in range(2):
        with pytest.raises(ktune.NoConfigError, match="wrong-result"):
            apply(saxpy, first_xp, N)
    assert len(runs) == 1


@pytest.mark.fake
def test_a_failed_tuning_says_that_the_earlier_winner_stays(first_xp):
    x, y = first_xp.array(range(N)), first_xp.array([0] * N)
    right = kernels.scale(
        reference=lambda y, x, a, n: first_xp.array(a * v for v in first_xp.read(x))
    )
    right(y, x, 2, N)
    too_short = kernels.scale(reference=lambda *_: first_xp.array([1, 2]))
    with pytest.raises(ktune.NoConfigError, match="(?s)has 2 elements for 'y'.*tune prune scale"):
        too_short.tune(y, x, 2, N)


@pytest.mark.fake
def test_a_range_that_fails_is_tried_once(first_xp, runs):
    saxpy = kernels.saxpy(ranges={"n": (1, 2**62)}, constraints=["n == 1000 or n == 9001"])
    with pytest.warns(ktune.TuningWarning, match="its range failed"):
        assert apply(saxpy, first_xp, N) == "exact"
    assert (apply(saxpy, first_xp, 9001), len(runs)) == ("exact", 3)


@pytest.mark.fake
def test_a_size_of_zero_is_tuned_if_there_is_work(first_xp):
    scale = kernels.scale(args="float y[n], const float x[n + pad], int pad, int n")
    scale(first_xp.array([0] * N), first_xp.array(range(N)), 0, N)
    assert scale.last.match == "exact"


@pytest.mark.fake
def test_a_kernel_keeps_its_database_and_tunes_again_if_that_is_deleted(
    first_xp, tmp_path, monkeypatch
):
    saxpy = kernels.saxpy()
    monkeypatch.setenv("KTUNE_DB", str(tmp_path / "other.db"))
    assert apply(saxpy, first_xp, N) == "exact"
    (tmp_path / "tuned.db").unlink()
    assert [apply(saxpy, first_xp, n) for n in (9 * N, N)] == ["exact"] * 2
    assert not (tmp_path / "other.db").exists()


@pytest.mark.fake
def test_a_pickled_kernel_has_the_same_winners_and_mode(first_xp, runs):
    saxpy = kernels.saxpy()
    apply(saxpy, first_xp, N)
    saxpy.tuning = "off"
    restored = pickle.loads(pickle.dumps(saxpy))
    assert (restored.tuning, apply(restored, first_xp, N), len(runs)) == ("off", "exact", 1)


@pytest.mark.fake
def test_a_database_that_another_process_is_creating_counts_as_empty(first_xp, tmp_path):
    (tmp_path / "tuned.db").touch()
    assert apply(kernels.saxpy(), first_xp, N) == "exact"


@pytest.mark.fake
def test_a_damaged_database_is_named_and_kept(first_xp, tmp_path):
    (tmp_path / "other.db").write_text("notes" * 100)
    with pytest.raises(ktune.DatabaseError, match="other.db"):
        apply(kernels.saxpy(db="other.db"), first_xp, N)
    assert (tmp_path / "other.db").read_text() == "notes" * 100


@pytest.mark.fake
def test_threads_that_meet_one_problem_tune_it_once(first_xp, runs):
    saxpy = kernels.saxpy()
    matches = []
    threads = [
        threading.Thread(target=lambda: matches.append(apply(saxpy, first_xp, N))) for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (matches, len(runs)) == (["exact"] * 3, 1)


@pytest.mark.fake
def test_ranks_share_one_result_and_a_later_process_needs_no_compiler(first_xp, tmp_path):
    code = f"""
def reference(y, x, a, n):
    print("tuned")
    return xp.array(a * v for v in xp.read(x))
scale = kernels.scale(reference=reference)
scale(xp.array([0] * {N}), xp.array(range({N})), 2, {N})
print(scale.last.match, "libnvrtc" in open("/proc/self/maps").read())
"""
    ranks = [kernels.start_python(first_xp, code) for _ in range(3)]
    outputs = [rank.communicate()[0] for rank in ranks]
    assert [output.count("exact") for output in outputs] == [1, 1, 1]
    assert sum("tuned" in output for output in outputs) == 1
    later = kernels.start_python(first_xp, code, env=os.environ | {"KTUNE_CACHE": "off"})
    assert later.communicate()[0] == "exact False\n"


def test_a_result_has_the_winner_and_the_trials(xp):
    shapes = []

    def reference(y, x, rows):
        shapes.append((isinstance(x, xp.type), tuple(x.shape), rows))
        values = xp.read(x)
        xp.write(y, [values[i + 2 - 2 * (i % 3)] for i in range(3 * rows)])

    y = xp.array([0] * 24, "f64")
    result = kernels.flip(reference=reference).tune(
        y, xp.array(range(24), "f64").reshape(2, 4, 3), 8
    )
    assert xp.read(y) == [0] * 24
    assert {(True, (2, 4, 3), 8), (True, (1, 3), 1)} <= set(shapes)
    assert sorted((t["T"], t["rows"], t["block"], t["outcome"]) for t in result.trials) == [
        ("f64", 8, 32, "ok"),
        ("f64", 8, 64, "ok"),
    ]
    assert result.time_us > 0
    assert "busy" not in str(result.summary["run_marks"])
    assert f"block={result.config['block']}" in str(result)
    assert 'srcdoc="&lt;!' in result._repr_html_()


@pytest.mark.fake
def test_the_reference_gets_the_callers_data_and_may_return_the_output(xp):
    seen = []

    def reference(y, x, a, n):
        seen.append((xp.read(x), a, n))
        if n != 3:
            raise ValueError("the audit skips these sizes")
        return xp.array(a * v for v in xp.read(x))

    scale = kernels.scale(reference=reference)
    with pytest.warns(ktune.TuningWarning, match="not checked at sizes where.*skips"):
        result = scale.tune(xp.array([0] * 3), xp.array([5, 6, 7]), 0.5, 3)
    assert seen[0] == ([5, 6, 7], 0.5, 3)
    assert result.config == {"block": 64, "items": 2}


@pytest.mark.fake
@pytest.mark.parametrize(
    ("reference", "error", "message"),
    [
        (lambda y, x, a, n: x, ktune.NoConfigError, "wrong-result"),
        (lambda y, x, a, n: {}["oops"], ktune.Error, "KeyError.*oops"),
    ],
)
def test_a_failed_tuning_launches_nothing(first_xp, reference, error, message):
    y = first_xp.array([0] * N)
    with pytest.raises(error, match=message):
        kernels.scale(reference=reference)(y, first_xp.array([1] * N), 2, N)
    assert first_xp.read(y) == [0] * N


@pytest.mark.fake
@pytest.mark.parametrize("short", [0, 1])
def test_a_short_array_is_refused_before_tuning(first_xp, runs, short):
    arrays = [first_xp.array([0] * (6 - (i == short))) for i in range(2)]
    with pytest.raises(ktune.ArgumentError, match=f"'{'yx'[short]}' has 5 elements"):
        kernels.flip()(*arrays, 2)
    assert not runs


@pytest.mark.fake
def test_a_compile_error_shows_the_compilers_message(first_xp):
    broken = ktune.Kernel(
        "__global__ void k(float *y) { oops; }",
        "k",
        args="float y[n]",
        params={"b": [32]},
        grid=1,
        block="b",
    )
    with pytest.raises(ktune.Error, match="oops"):
        broken(first_xp.array([0]))


def test_bad_configs_harm_neither_the_process_nor_its_arrays(first_xp, tmp_path, request):
    # A real driver may take over 0.4 s to report a trap.
    never_ends, timeout = ("slow", 1.5) if request.config.getoption("gpu") else ("hangs", 0.4)
    faults = ["right", "traps", "crashes", never_ends, "writes_after", "changes_input"]
    double = kernels.scripted(tmp_path, faults, timeout=timeout)
    x, y = first_xp.array(range(64)), first_xp.array([-1] * 65)
    result = double.tune(x, y)
    assert {trial["kind"]: trial["outcome"] for trial in result.trials} == {
        "right": "ok",
        "traps": "crashed",
        "crashes": "crashed",
        never_ends: "timed-out",
        "writes_after": "out-of-bounds",
        "changes_input": "changed-input",
    }
    assert (first_xp.read(x), first_xp.read(y)) == (list(range(64)), [-1] * 65)
    double(x, y)
    assert first_xp.read(y) == [*range(0, 128, 2), -1]


@pytest.mark.fake
def test_a_config_cannot_pass_on_an_answer_that_is_already_there(first_xp):
    def reference(y, x, a, n):
        return first_xp.array(a * v for v in first_xp.read(x))

    scale = kernels.scale(reference=reference, rtol=1e-7, grid="ceil_div(n, block * items * items)")
    result = scale.tune(first_xp.array([2] * N), first_xp.array([1] * N), 2, N)
    assert result.config["items"] == 1


def test_ctrl_c_stops_tuning(first_xp, tmp_path, request, runs):
    never_ends = "slow" if request.config.getoption("gpu") else "hangs"
    double = kernels.scripted(tmp_path, ["right", never_ends], timeout=60)
    x, y = first_xp.array([1] * 64), first_xp.array([0] * 64)

    def interrupt():  # it can run only if the GIL is free
        while not (runs and runs[0]._progress.tried):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        double(x, y)
    assert runs[0].ended.wait(10)
    assert isinstance(runs[0].failure, ktune.CancelledError)
    assert first_xp.read(y) == [0] * 64


@pytest.mark.fake
def test_a_process_can_exit_while_the_background_tunes(first_xp):
    code = """import pathlib
double = kernels.scripted(pathlib.Path(), ["right", "hangs"], timeout=60, tuning="background")
double(xp.array([1]), xp.array([0]))"""
    child = kernels.start_python(first_xp, code, stderr=subprocess.STDOUT)
    assert (child.communicate(timeout=15)[0], child.returncode) == ("", 0)


def slow_scale(xp):
    def reference(y, x, a, n):
        time.sleep(0.25 * (n == 2))
        return xp.array(a * v for v in xp.read(x))

    kernels.scale(reference=reference)(xp.array([0, 0]), xp.array([1, 2]), 2, 2)


@pytest.mark.fake
def test_progress_shows_in_a_terminal_only(first_xp, monkeypatch, capfd):
    apply(kernels.saxpy(), first_xp, N)
    assert capfd.readouterr() == ("", "")
    screen, terminal = pty.openpty()
    with open(terminal, "w") as stderr, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stderr)
        patch.setenv("TERM", "xterm")
        slow_scale(first_xp)
    shown = ""
    with open(screen) as output, contextlib.suppress(OSError):  # a terminal ends with EIO
        for line in output:
            shown += line
    assert re.search(r"scale .*\[[#.]{20}\] +\d+%.*block=64 items=2", shown, re.DOTALL)


@pytest.mark.fake
def test_progress_shows_in_a_notebook(first_xp, monkeypatch):
    shown = []
    handle = types.SimpleNamespace(update=lambda bundle, raw: shown.append(bundle))
    shell = types.SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(
        sys.modules, "IPython.display", types.SimpleNamespace(display=lambda *_, **__: handle)
    )
    slow_scale(first_xp)
    assert "<progress" in shown[0]["text/html"]
    assert "block=64 items=2" in shown[-1]["text/plain"]


@pytest.mark.fake
def test_tune_and_python_share_a_database(first_xp, runs):
    space = kernels.ROOT / "examples/saxpy/saxpy.yaml"
    subprocess.run(
        [_program.PATH, "--space", space, "--problem", f"n={N}", "--budget", "2"], check=True
    )
    saxpy = ktune.Kernel.from_space(space, args="int n, float a, const float *x, float *y")
    assert (apply(saxpy, first_xp, N), runs) == ("exact", [])
