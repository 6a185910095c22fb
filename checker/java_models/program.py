"""A Java program with a `main` method."""

from poolcheck.frontends.jvm.classfile import FINAL, STATIC
from poolcheck.frontends.jvm.statics import Holder
from poolcheck.java_models.base import JavaModel
from poolcheck.language.jdk.runtime import jvm


class JavaProgram(JavaModel, abstract=True):
    def setup(self) -> None:
        self.begin("main", self.main, tuple)
        self._guest.thread.start()

    def main(self) -> None:
        jvm.resume()

    def outcome(self) -> str:
        """The program's static numbers and flags."""
        guest = self._guest
        return " ".join(
            f"{field.name}={str(value).lower()}"
            for of, holder in guest.machine.statics.holders.items()
            for field in (of.fields.values() if not of.is_jdk else ())
            if field.has(STATIC)
            and not field.has(FINAL)
            and (Holder, field.attribute) not in guest.dropped
            if isinstance(value := getattr(holder, field.attribute), int)
        )
