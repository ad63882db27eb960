"""Sets up .venv if need be, then runs a command in it. Needs only Python 3.11.

python3 start.py run      (or demo, setup, doctor, audit, manifest)
python3 start.py test     (further arguments go to pytest)
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
VENV = HERE / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(requirements: str) -> None:
    wanted = b"".join((HERE / name).read_bytes() for name in (requirements, "pyproject.toml"))
    done = VENV / f"installed-{requirements}"
    if done.exists() and done.read_bytes() == wanted:
        return
    print("Installing into .venv. This takes a minute, once.", file=sys.stderr)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "-r", requirements, "-e", "."], cwd=HERE, stdout=sys.stderr):
        sys.exit("The installation failed. pip's message is above.")
    done.write_bytes(wanted)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("mobilerun-slack needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install("requirements-dev.txt")
        os.chdir(HERE)
        workers = ["-n", "3", "--dist", "loadfile", "--no-loadscope-reorder"]  # The slow files come first.
        command = [str(PYTHON), "-m", "pytest", *workers, *arguments[1:]]
    else:
        install("requirements.txt")
        command = [str(PYTHON), "-m", "bot", *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)  # So that signals reach the bot itself.


if __name__ == "__main__":
    main(sys.argv[1:])
