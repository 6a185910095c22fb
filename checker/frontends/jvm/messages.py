"""Which calls only log or build a message, and so are not read from bytecode."""

from poolcheck.frontends.jvm.classfile import Reference
from poolcheck.frontends.jvm.descriptors import BOX_CLASSES, STRING

_PACKAGES = (
    "java/util/logging/",
    "java/lang/System$Logger",
    "org/slf4j/",
    "org/apache/commons/logging/",
    "org/apache/juli/logging/",
    "org/apache/log4j/",
    "org/apache/logging/log4j/",
    "org/eclipse/jetty/util/log/",
    "org/jboss/logging/",
    "io/netty/util/internal/logging/",
    "com/google/common/flogger/",
)
BUILDER = "java/lang/StringBuilder"
BUILDERS = (BUILDER, "java/lang/StringBuffer")
_CLASSES = {
    "java/io/PrintStream",
    "java/time/format/DateTimeFormatter",
    "org/apache/tomcat/util/res/StringManager",
    *BUILDERS,
}
_MAKE_TEXT = {"java/lang/String", "java/lang/Class", "java/util/Arrays", *BOX_CLASSES.values()}
_PASS_TEXT_ON = ("intern", "toString")


def is_messenger(cls: str) -> bool:
    return cls in _CLASSES or cls.startswith(_PACKAGES)


def is_message(call: Reference) -> bool:
    if is_messenger(call.owner) or call[:2] == ("java/lang/System", "getLogger"):
        return True
    if call.owner == "java/lang/String":
        if call.name in _PASS_TEXT_ON or call.descriptor == f"(Ljava/lang/Object;){STRING}":
            return False
    return call.owner in _MAKE_TEXT and call.descriptor.endswith(f"){STRING}")


def holds_messenger(field: Reference) -> bool:
    return is_messenger(field.owner) or field[:2] in (
        ("java/lang/System", "out"),
        ("java/lang/System", "err"),
    )
