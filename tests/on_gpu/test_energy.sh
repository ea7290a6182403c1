#!/bin/sh
# The saxpy example gets a winner for energy beside that for time, at a power that a GPU can draw,
# and another run of that config uses the same energy.
set -eu
space=$KTUNE_SOURCE_DIR/examples/saxpy/saxpy.yaml

if ! tune --space "$space" --problem n=2^24 --budget 4 --objective energy --json >tuned.json 2>log; then
    cat log
    grep -q 'energy cannot be measured: \(the GPU is shared\|NVML has no\)' log && exit 77
    exit 1
fi
tune best saxpy n=2^24 ktune.objective=energy ktune.match=exact --json >best.json
tune best saxpy n=2^24 ktune.match=exact --json >fastest.json

python3 - "$space" <<'END'
import json, subprocess, sys
best, fastest = (json.load(open(name)) for name in ("best.json", "fastest.json"))
config = ",".join(f"{name}={value}" for name, value in best["config"].items())
command = ["tune", "run", "--space", sys.argv[1], "--problem", "n=2^24", "--config", config]
[again] = json.loads(subprocess.check_output([*command, "--sustained", "--json"]))["runs"]
for name, run in ("fastest", fastest), ("least energy", best), ("again", again):
    print(name, run["config"], run["time_us"], "us", run["energy_uj"], "uJ", run["power_w"], "W")
assert best["objective"] == "energy" and fastest["objective"] == "time"
assert 10 < best["power_w"] < 2000
assert abs(again["energy_uj"] / best["energy_uj"] - 1) < 0.1
END
