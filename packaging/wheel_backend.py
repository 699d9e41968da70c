"""Lets pip build the Python module with make and nothing downloaded, as PEP 517 describes.

A configured tree is built where it is, as is one named by `--config-settings build-dir=FOLDER`.
Any other is built in a temporary copy.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
METADATA = """Metadata-Version: 2.1
Name: gradc
Version: {version}
Summary: Compiles tensor programs and their derivatives to C or to machine code
License: MIT AND LGPL-2.1-or-later
Requires-Python: >=3.9
Requires-Dist: numpy>=1.22
"""
WHEEL = "Wheel-Version: 1.0\nGenerator: gradc\nRoot-Is-Purelib: false\nTag: {tag}\n"


def run(folder: Path, *command: str) -> None:
    if not shutil.which(command[0]) or subprocess.run(command, cwd=folder).returncode:
        raise SystemExit(
            f"gradc: '{' '.join(command)}' failed\n"
            "help: ./bootstrap, in gradc's source, installs the packages that the build needs"
        )


def configured_copy(folder: Path) -> Path:
    shutil.copytree(SOURCE, folder, ignore=shutil.ignore_patterns(".git", "build", ".venv", "venv"))
    if not (folder / "configure").exists():
        (folder / "build-aux/m4").mkdir(exist_ok=True)
        run(folder, "autoreconf", "--install")
    flags = os.environ.get("CFLAGS", "-O2")
    run(folder, "sh", "./configure", "--quiet", "--without-onnx", f"CFLAGS={flags}")
    return folder


def package_files(tree: Path) -> dict[str, bytes]:
    headers = sysconfig.get_path("include")
    if not Path(headers, "Python.h").exists():
        raise SystemExit(f"gradc: {headers} has no Python.h; on Debian, install python3-dev")
    run(tree, "make", f"-j{os.cpu_count() or 1}", "python-package", f"PYTHON_CFLAGS=-I{headers}")
    files = sorted(path for path in (tree / "build/python/gradc").iterdir() if path.is_file())
    return {f"gradc/{path.name}": path.read_bytes() for path in files}


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(data)}\n"


def metadata_files() -> tuple[str, str, dict[str, bytes]]:
    """The wheel's name, its .dist-info folder, and that folder's files."""
    version = re.findall(r"AC_INIT\(\[gradc\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())[0]
    tag = "cp39-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    folder = f"gradc-{version}.dist-info"
    files = {
        f"{folder}/METADATA": METADATA.format(version=version).encode(),
        f"{folder}/WHEEL": WHEEL.format(tag=tag).encode(),
        f"{folder}/LICENSE": (SOURCE / "LICENSE").read_bytes(),
    }
    return f"gradc-{version}-{tag}.whl", folder, files


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: dict[str, str] | None = None
) -> str:
    _, folder, files = metadata_files()
    Path(metadata_directory, folder).mkdir(exist_ok=True)
    for name, data in files.items():
        Path(metadata_directory, name).write_bytes(data)
    return folder


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    tree = Path((config_settings or {}).get("build-dir", SOURCE))
    with tempfile.TemporaryDirectory() as scratch:
        if not (tree / "config.status").exists():
            tree = configured_copy(Path(scratch, "gradc"))
        files = package_files(tree)
    wheel_name, folder, metadata = metadata_files()
    files.update(metadata)
    record = "".join(record_line(name, data) for name, data in files.items())
    files[f"{folder}/RECORD"] = f"{record}{folder}/RECORD,,\n".encode()
    with zipfile.ZipFile(Path(wheel_directory, wheel_name), "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return wheel_name
