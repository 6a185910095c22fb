"""Finds a JDK, and runs its tools."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from poolcheck.engines.native.cache import cache_folder, entry_name
from poolcheck.errors import UsageError

OLDEST = 17
EXPORTS = "--add-exports=java.base/poolcheck=ALL-UNNAMED"
_SUPPORT = Path(__file__).parents[1] / "java" / "poolcheck"
_TOOLS = ("java", "javac")


class Jdk:
    def __init__(self, home: Path | None = None) -> None:
        """Use the JDK in `home`, or else in $JAVA_HOME, or else that of `javac` on the PATH."""
        repair = f"Install JDK {OLDEST} or later, or name one with --java-home."
        compiler = shutil.which("javac")
        found = (
            home
            or os.environ.get("JAVA_HOME")
            or (compiler and Path(compiler).resolve().parents[1])
        )
        if not found:
            raise UsageError(f"this needs a JDK, and none was found\n  {repair}")
        self.home = Path(found).absolute()
        release = self.home / "release"
        if not release.is_file() or not all(shutil.which(self.tool(it)) for it in _TOOLS):
            raise UsageError(f"this needs a JDK, and {self.home} is not one\n  {repair}")
        self._release = release.read_text("utf-8")
        version = re.search(r'^JAVA_VERSION="((\d+).*)"', self._release, re.M)
        if not version or int(version[2]) < OLDEST:
            raise UsageError(f"the JDK in {self.home} is too old\n  {repair}")
        self.version, self.feature = version[1], int(version[2])

    def tool(self, name: str) -> str:
        return str(self.home / "bin" / name)

    def run(self, name: str, *arguments: str | Path, doing: str) -> str:
        done = subprocess.run(
            [self.tool(name), *arguments], capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise UsageError(f"{name} failed while {doing}:\n{done.stdout}{done.stderr}".rstrip())
        return done.stdout

    def compile(self, *arguments: str | Path, into: Path, doing: str) -> None:
        fast_startup = ("-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC")
        settings = ("-encoding", "UTF-8", "-nowarn", "-proc:none")
        self.run("javac", *fast_startup, *settings, "-d", into, *arguments, doing=doing)

    def support(self, driver: Path, scratch: Path) -> Path:
        """Compile poolcheck's Java classes and the driver, or find them in the cache.

        Returns a folder that has the former in `base` and the latter in `driver`.
        """
        sources = sorted(_SUPPORT.glob("*.java"))
        name = entry_name(self._release, *(it.read_text("utf-8") for it in (*sources, driver)))
        kept, built = (cache_folder() / "java" / name).with_suffix(""), scratch / "support"
        if kept.is_dir():
            return kept
        patch = f"--patch-module=java.base={_SUPPORT.parent}"
        self.compile(patch, *sources, into=built / "base", doing="compiling poolcheck's Java side")
        patch = f"--patch-module=java.base={built / 'base'}"
        self.compile(patch, EXPORTS, driver, into=built / "driver", doing=f"compiling {driver}")
        # The cache may be read-only, or another run may have filled it first.
        with suppress(OSError):
            kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=kept.parent) as staging:
                Path(shutil.copytree(built, Path(staging, "entry"))).rename(kept)
        return built
