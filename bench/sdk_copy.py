"""Copies a folder to or from Blob storage with Microsoft's SDK, in parallel, and prints the seconds that took.

sdk_copy.py up|down FOLDER PREFIX, with the container's signed URL in CONTAINER_URL.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from azure.storage.blob import ContainerClient

THREADS = 16
BLOCK = 4 << 20


def main(way: str, folder: Path, prefix: str) -> None:
    def upload(path: Path) -> None:
        with path.open("rb") as file:
            container.upload_blob(prefix + path.name, file, overwrite=True, max_concurrency=THREADS)

    def download(name: str) -> None:
        with (folder / name.removeprefix(prefix)).open("wb") as file:
            container.download_blob(name, max_concurrency=THREADS).readinto(file)

    container = ContainerClient.from_container_url(os.environ["CONTAINER_URL"], max_single_put_size=BLOCK)
    began = time.perf_counter()
    with ThreadPoolExecutor(THREADS) as threads:
        if way == "up":
            list(threads.map(upload, folder.iterdir()))
        else:
            list(threads.map(download, container.list_blob_names(name_starts_with=prefix)))
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
