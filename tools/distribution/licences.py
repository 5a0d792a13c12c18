"""Collects the licences of everything that is shipped with stint or compiled into it."""

import json
import shutil
from pathlib import Path

COMPILED_IN = {"libboost-headers", "magic_enum", "nlohmann_json", "tomlplusplus", "libstdcxx", "libgcc"}


def add_licences(libraries: list[Path], environment: Path, folder: Path) -> None:
    shipped = {str(library.resolve().relative_to(environment.resolve())) for library in libraries}
    index = ["Also in this package, as built by conda-forge, whose recipes name each one's source:", ""]
    for record in sorted((environment / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in COMPILED_IN and shipped.isdisjoint(package["files"]):
            continue
        index.append(f"{package['name']} {package['version']}: {package['license']}")
        unpacked = Path(package["extracted_package_dir"])
        if not unpacked.exists():
            raise ValueError(f"conda's cache has lost the licence of {package['name']}; remove {environment}")
        for texts in (unpacked / "info/licenses", unpacked / "share/licenses"):
            if texts.exists():
                shutil.copytree(texts, folder / package["name"], dirs_exist_ok=True)
    (folder / "INDEX.txt").write_text("\n".join(index) + "\n")
