"""fresh_install.py WHEEL: run the README's example from a new virtual environment.

The environment borrows this one's PyTorch and NVIDIA packages, so nothing is downloaded. It is not
activated, and a mount namespace hides the CUDA toolkit. The last line printed is JSON.
"""

import glob
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

README = Path(__file__).resolve().parents[2] / "README.md"
CHECK = "\nassert torch.equal(y, 2.5 * x) and scale.last.match == 'exact'\n"


def folder_of(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    if not spec or not spec.submodule_search_locations:
        sys.exit(f"the package {package} is not installed")
    return Path(next(iter(spec.submodule_search_locations)))


def install(wheel: str, root: Path) -> None:
    venv.create(root, symlinks=True)
    python = root / "bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-index"]
    subprocess.run([*map(str, pip), wheel], check=True, env=os.environ | {"PYTHONPATH": ""})
    (packages,) = root.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(f"{folder_of('torch').parent}\n")
    (packages / "nvidia").symlink_to(folder_of("nvidia"))


def hiding_prefix() -> list[str] | None:
    """What runs a command without the toolkit; None if the system allows no namespace."""
    toolkits = {os.path.realpath(p) for p in glob.glob("/usr/local/cuda*") + glob.glob("/opt/cuda")}
    mounts = "".join(f"mount -t tmpfs none '{toolkit}' && " for toolkit in toolkits)
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", mounts + 'exec "$@"', "sh"]
    if not toolkits:
        return []
    return prefix if subprocess.run([*prefix, "true"]).returncode == 0 else None


def main(wheel: str) -> str:
    example = re.findall(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[0]
    prefix = hiding_prefix()
    with tempfile.TemporaryDirectory() as home:
        install(os.path.abspath(wheel), Path(home, "venv"))
        libraries = os.environ.get("LD_LIBRARY_PATH", "").split(":")
        driver = ":".join(folder for folder in libraries if not glob.glob(f"{folder}/libnvrtc*"))
        environment = {"HOME": home, "PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": driver}
        environment |= {k: v for k, v in os.environ.items() if k == "CUDA_VISIBLE_DEVICES"}
        for command in (["venv/bin/tune", "doctor"], ["venv/bin/python", "-c", example + CHECK]):
            done = subprocess.run(
                [*(prefix or []), *command], cwd=home, env=environment, stdout=sys.stderr
            )
    done.check_returncode()  # of the example; `tune doctor` only shows which CUDA was found
    return "tunes and launches" + ("; THE TOOLKIT COULD NOT BE HIDDEN" if prefix is None else "")


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1])))
