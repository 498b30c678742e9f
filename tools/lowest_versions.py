"""Prints each dependency at the lowest version that pyproject.toml allows, as pip constraints."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    for requirement in project["project"]["dependencies"]:
        lowest = re.match(r"([\w.-]+)[>=]=([\d.]+)", requirement)
        if not lowest:
            raise SystemExit(f"{requirement} states no lowest version.")
        print(f"{lowest[1]}=={lowest[2]}")
