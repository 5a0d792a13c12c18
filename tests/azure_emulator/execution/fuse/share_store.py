"""A file share, which is a folder of this machine."""

import os
import stat
from pathlib import Path

from .store import Attributes, Content, LocalFile, join, within


class ShareStore:
    file_mode: int | None = None

    def __init__(self, root: Path, links: dict[str, str], secret: list[str], scratch: Path) -> None:
        """`links` show as the folders that they lead to. For `secret` paths the node gets empty ones of its own."""
        self._root = str(root)
        self._links = links
        self._secret = sorted(secret)
        self._scratch = scratch

    def _real(self, path: str) -> str:
        top, real = self._root, join(self._root, path)
        for link, folder in self._links.items():
            if within(real, link):
                top, real = folder, folder + real[len(link) :]
                break
        for number, secret in enumerate(self._secret):
            if within(real, secret) and within(secret, top):
                return self._stand_in(number, secret) + real[len(secret) :]
        return real

    def _stand_in(self, number: int, secret: str) -> str:
        path = self._scratch / f"hidden{number}"
        if os.path.isdir(secret):
            path.mkdir(exist_ok=True)
        elif os.path.exists(secret) and not path.exists():
            path.touch()
        return str(path)

    def stat(self, path: str) -> Attributes | None:
        try:
            return Attributes.of(os.lstat(self._real(path)))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def names(self, folder: str) -> list[str]:
        return os.listdir(self._real(folder))

    def open(self, path: str) -> Content:
        return LocalFile(os.open(self._real(path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK))

    def read_link(self, path: str) -> str:
        return os.readlink(self._real(path))

    def make_link(self, path: str, target: str) -> None:
        os.symlink(target, self._real(path))

    def make_folder(self, path: str, mode: int) -> None:
        os.mkdir(self._real(path))
        self.change(path, mode, None)

    def remove_folder(self, path: str) -> None:
        os.rmdir(self._real(path))

    def change(self, path: str, mode: int | None, modified: int | None) -> None:
        if mode is not None:
            os.chmod(self._real(path), stat.S_IMODE(mode))
        if modified is not None:
            os.utime(self._real(path), ns=(modified, modified), follow_symlinks=False)

    async def send(self, path: str, file: LocalFile) -> None:
        real, before = self._real(path), self.stat(path)
        locked = before is not None and not before.mode & stat.S_IWUSR
        if locked:  # it may have been made read-only since it was opened
            os.chmod(real, 0o600)
        target = LocalFile(os.open(real, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600))
        try:
            if locked or before is None:
                os.fchmod(target.descriptor, stat.S_IMODE((before or file.attributes()).mode))
            target.fill(file)
        finally:
            target.close()

    async def remove(self, path: str) -> None:
        os.unlink(self._real(path))

    async def rename(self, old: str, new: str) -> None:
        os.rename(self._real(old), self._real(new))
