"""Writes the installed kmeans-spark and its dependencies to an archive that goes on PYTHONPATH.

Copying what is installed needs no network, takes an editable install, and gives the workers the
driver's very versions.
"""

import sys
import tarfile
from importlib import metadata
from pathlib import Path

import kmeans_spark
from kmeans_spark.spark.installation import PROJECT, dependencies, installed_files


def pack(archive: Path, extras: list[str]) -> None:
    names = sorted(dependencies(extras))
    archive.parent.mkdir(parents=True, exist_ok=True)
    draft = archive.with_name(archive.name + ".part")
    with tarfile.open(draft, "w:gz", compresslevel=1, dereference=True) as tar:
        tar.add(Path(kmeans_spark.__file__).parent, "kmeans_spark")
        # An editable install leaves a second description in the source, with no such file.
        listed = (file for each in metadata.distributions(name=PROJECT) for file in each.files or ())
        about = next(file for file in listed if file.name == "METADATA")
        tar.add(about.locate(), str(about))
        for name in names:
            for file, path in installed_files(name).items():
                tar.add(path, file)
                # PySpark 3.5 imports distutils, which Python 3.12 lacks. setuptools supplies it through a
                # .pth file, and Python runs none of those from PYTHONPATH.
                if file.startswith("setuptools/_distutils/"):
                    tar.add(path, file.removeprefix("setuptools/_"))
    draft.replace(archive)
    print(f"Packed {len(names) + 1} packages in {archive} ({archive.stat().st_size >> 20} MB)")


if __name__ == "__main__":
    try:
        pack(Path(sys.argv[1]), sys.argv[2:])
    except metadata.PackageNotFoundError as error:
        sys.exit(f"{error.name} is not installed here: install the extra before packing it")
