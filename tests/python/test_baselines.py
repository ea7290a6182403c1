"""Python functions as baselines, and objectives other than time."""

import pytest

import kernels
import ktune

N = 1000


def test_a_function_is_verified_and_timed_beside_the_winner(xp):
    rival = kernels.scale(name="rival", tuning="off")
    x, y = xp.array(range(N)), xp.array([0] * N)

    def refuse(y, x, a, n):
        raise RuntimeError("not today")

    baselines = {"rival": rival, "idle": lambda y, x, a, n: None, "refuses": refuse}
    with pytest.warns(ktune.TuningWarning) as caught:
        result = kernels.scale().tune(y, x, 2.5, N, baselines=baselines)
    outcomes = {name: baseline["outcome"] for name, baseline in result.baselines.items()}
    assert outcomes == {"rival": "ok", "idle": "wrong-result", "refuses": "launch-failed"}
    assert result.baselines["rival"]["time_us"] > 0
    assert "baseline rival" in repr(result)
    assert any("RuntimeError('not today')" in str(warning.message) for warning in caught)
    assert xp.read(y) == [0] * N


def test_a_baseline_may_return_its_outputs_and_needs_no_range(first_xp):
    x, y = first_xp.array([1] * N), first_xp.array([0] * N)
    answer = first_xp.array([2] * N)
    scale = kernels.scale(ranges={"n": (1, 4 * N)})
    result = scale.tune(y, x, 2, N, baselines={"known": lambda y, x, a, n: answer})
    assert result.baselines["known"]["outcome"] == "ok"


@pytest.mark.gpu
def test_a_library_is_timed_in_a_graph_without_the_copy_of_its_result(xp):
    n = 1 << 22
    x, y = xp.array([1.5] * n), xp.array([0] * n)
    baselines = {
        "returns": lambda y, x, a, n: x * a,
        "waits": lambda y, x, a, n: x * float(x[0] / 1.5 * a),
    }
    result = kernels.scale().tune(y, x, 2.0, n, baselines=baselines)
    returns, waits = result.baselines.values()
    assert (returns["outcome"], returns["event_timed"]) == ("ok", False)
    assert (waits["outcome"], waits["event_timed"]) == ("ok", True)
    assert xp.read(x[:2] + y[:2]) == [1.5, 1.5]  # the failed capture has left no error behind


@pytest.mark.fake
@pytest.mark.parametrize(
    ("baselines", "message"),
    [
        ([len], "must be a dict"),
        ({"a": 1}, "a name and a function"),
        ({"a b": len}, "a baseline's name"),
        ({f"b{i}": len for i in range(9)}, "at most 8"),
    ],
)
def test_bad_baselines_are_refused(first_xp, baselines, message):
    with pytest.raises(ktune.InvalidError, match=message):
        kernels.scale().tune(first_xp.array([0]), first_xp.array([1]), 2, 1, baselines=baselines)


@pytest.mark.fake
def test_a_winner_for_time_does_not_serve_a_kernel_for_energy(first_xp):
    x, y = first_xp.array([1] * N), first_xp.array([0] * N)
    wider = {"params": {"block": [64, 1024], "items": [1]}}
    kernels.scale(**wider)(y, x, 2, N)
    query = {"n": N, "ktune.objective": "energy", "ktune.match": "exact"}
    assert ktune.best("scale", **query).match == "none"
    frugal = kernels.scale(objective="energy", **wider)
    frugal(y, x, 2, N)
    assert ktune.best("scale", **query) == frugal.last
    with pytest.raises(ktune.InvalidError, match="energy"):
        kernels.scale(objective="joules")
