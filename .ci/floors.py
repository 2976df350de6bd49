"""Run the tests that touch each dependency, on the lowest versions that pyproject.toml allows.

python .ci/floors.py FOLDER [PYTEST OPTIONS]

FOLDER is for the virtual environment. A later run can use it again.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
TEST_TOOLS = ("pytest", "pytest-xdist", "hypothesis")  # These stay at their newest.
# Each dependency must be listed, with tests that use it in earnest.
TESTS = {
    "arch": ["test_dependencies.py"],
    "click": ["cli/test_inspect.py"],
    "cloudpickle": ["test_dependencies.py"],
    "dask": ["test_dependencies.py"],
    "exchange-calendars": ["data_sources/test_holidays.py"],
    "filelock": ["storage/test_swap.py"],
    "jinja2": ["test_dependencies.py"],
    "llvmlite": ["test_dependencies.py"],
    "numba": ["test_dependencies.py"],
    "numpy": ["test_dependencies.py"],
    "openpyxl": ["data_sources/test_files.py"],
    "pandas": ["data_sources/test_currencies.py", "data_sources/test_yardsticks.py"],
    "platformdirs": ["test_dependencies.py"],
    "plotly": ["test_dependencies.py"],
    "pyarrow": ["data_sources/test_files.py", "data_sources/test_old_price_cache.py"],
    "requests": ["data_sources/test_french.py"],
    "rich": ["cli/test_inspect.py"],
    "scikit-learn": ["test_dependencies.py"],
    "scipy": ["test_dependencies.py"],
    "skfolio": ["test_dependencies.py"],
    "tomli-w": ["test_dependencies.py"],
    "vectorbt": ["test_dependencies.py"],
    "xlrd": ["data_sources/test_shiller.py"],
    "xlsxturbo": ["test_dependencies.py"],
    "yfinance": ["data_sources/test_yahoo.py", "data_sources/test_yahoo_faults.py"],
}


def floors() -> dict[str, str]:
    """A requirement for exactly the lowest version of each dependency, optional ones included."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = list(project["dependencies"])
    for extra, optional in project["optional-dependencies"].items():
        if extra != "test":
            requirements += optional
    pins = {}
    for requirement in requirements:
        found = re.match(r"([\w-]+)(\[\w+\])?>=([\d.]+)", requirement)
        if found is None:
            sys.exit(f"{requirement} in pyproject.toml has no floor.")
        name, extras, version = found.groups("")
        pins[name] = f"{name}{extras}=={version}"
    return pins


def main(folder: str) -> None:
    """Install the floors and the package in `folder`, and run the tests there."""
    pins = floors()
    untested = pins.keys() - TESTS.keys()
    if untested:
        sys.exit(f"Name the tests that touch {', '.join(untested)} in .ci/floors.py.")
    venv = ["uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder]
    subprocess.run(venv, check=True)
    install = ["uv", "pip", "install", "--quiet", "--no-config", "--python", folder]
    install += ["--reinstall-package", "mtportfolio", str(CHECKOUT), *pins.values(), *TEST_TOOLS]
    subprocess.run(install, check=True)
    files = sorted({f"tests/{file}" for files in TESTS.values() for file in files})
    pytest = [str(Path(folder, "bin", "pytest")), "--quiet", "-p", "no:cacheprovider"]
    sys.exit(subprocess.run([*pytest, *sys.argv[2:], *files], cwd=CHECKOUT).returncode)


if __name__ == "__main__":
    main(sys.argv[1])
