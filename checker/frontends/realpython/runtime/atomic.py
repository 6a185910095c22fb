"""The audited list of what runs as one step, and of what each such step touches.

All Python code is rewritten, except for the modules in UNREWRITTEN. C code cannot be, and needs no
hooks inside: under the GIL it is atomic, except where it calls back into Python, and the search
does switch there. What is not listed here is taken to change its receiver, its arguments and its
module's own state.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


UNREWRITTEN = _names("""
    builtins sys _frozen_importlib _frozen_importlib_external importlib importlib._bootstrap
    importlib._bootstrap_external importlib.machinery zipimport encodings codecs io abc copyreg
    _sitebuiltins greenlet
""")
"""The interpreter itself holds on to these. The import system runs under a lock of ours for each
package, and the rest only keep registries that are filled at import."""

UNCHANGING_TYPES = _names("""
    builtins.int builtins.float builtins.complex builtins.str builtins.bytes builtins.bool
    builtins.NoneType builtins.NotImplementedType builtins.ellipsis builtins.range builtins.code
    builtins.method builtins.builtin_function_or_method builtins.builtin_method
    builtins.method-wrapper builtins.method_descriptor builtins.wrapper_descriptor
    builtins.classmethod_descriptor builtins.getset_descriptor builtins.member_descriptor
    builtins.property builtins.classmethod builtins.staticmethod builtins.super builtins.frame
    builtins.traceback builtins.cell builtins.PyCapsule types.GenericAlias types.UnionType
    typing.Generic typing.TypeVar typing.ParamSpec typing.TypeVarTuple typing.TypeAliasType
    typing.Union weakref.ReferenceType
    functools.partial functools.KeyWrapper operator.attrgetter operator.itemgetter
    operator.methodcaller collections._tuplegetter _collections._tuplegetter re.Pattern
    datetime.date datetime.time datetime.datetime datetime.timedelta datetime.tzinfo
    datetime.timezone zoneinfo.ZoneInfo decimal.Decimal _struct.Struct
    _contextvars.ContextVar _contextvars.Context _contextvars.Token _json.Scanner _json.Encoder
    posix.DirEntry
""")
"""C types with no state that two threads can both reach and change. Context variables are each
thread's own."""

PURE_MODULES = _names("""
    builtins math cmath _operator operator itertools _collections collections _functools functools
    _struct binascii _codecs _sre re _json _string unicodedata _datetime datetime _decimal decimal
    _hashlib _md5 _sha1 _sha2 _sha256 _sha512 _sha3 _blake2 zlib _bisect _heapq _statistics _stat
    errno _locale _ast ast _opcode _tokenize marshal _pickle array types typing _typing time
    zoneinfo _zoneinfo pwd grp _uuid _csv _io io weakref _weakref _random _suggestions
""")
"""Their functions keep no state of their own, and only read their arguments, unless
CHANGES_FIRST_ARGUMENT says otherwise."""

UNWATCHED_MODULES = _names("""
    sys gc _warnings _contextvars _abc _imp atexit faulthandler _tracemalloc resource
""")
"""The interpreter's own services. Some look at their caller's frame, so they are called as is."""

TOUCHES_NOTHING = _names("""
    isinstance issubclass callable id type super object range slice chr ord property
    classmethod staticmethod globals locals dir __build_class__ __import__ BaseException partial
    fspath getpid getppid getuid geteuid cpu_count sched_getaffinity uname urandom
    get_terminal_size is_ is_not method MethodType SimpleNamespace __new__ __init_subclass__
    __class_getitem__ __subclasshook__ __instancecheck__ __subclasscheck__
    gethostname inet_aton inet_pton inet_ntop inet_ntoa htons ntohs getsignal
""")
"""Functions, classes and methods that only hold on to their arguments, or look at their types."""

READS_THE_SURFACE = _names("""
    len bool list tuple set frozenset deque iter enumerate zip reversed map filter islice cycle
    repeat tee zip_longest takewhile dropwhile compress pairwise memoryview truth not_ length_hint
    next copy keys values items extend extendleft __len__ __iter__ __new__
""")
"""They do not look inside the items of their arguments."""

LOOKS_INTO_ITEMS = _names("any all min max sum sorted")
"""They test or compare each item as they get it."""

READS_ATTRIBUTES = _names("""
    __reduce__ __reduce_ex__ __getstate__ dumps dump attrgetter methodcaller
""")
"""They also read the attributes of the objects that they are given."""

CHANGES_FIRST_ARGUMENT = _names("""
    heappush heappop heapify heapreplace heappushpop heappush_max heappop_max heapify_max
    heapreplace_max heappushpop_max _heappop_max _heapify_max _heapreplace_max insort insort_left
    insort_right setitem delitem iadd iconcat isub imul ior iand ixor _count_elements
    _remove_dead_weakref
""")

READING_METHODS = _names("""
    copy count index get keys values items union intersection difference symmetric_difference
    issubset issuperset isdisjoint fromkeys tolist tobytes hex decode find rfind startswith endswith
    split strip join getvalue hexdigest digest cache_info __len__ __iter__ __reversed__ __contains__
    __getitem__ __eq__ __ne__ __lt__ __le__ __gt__ __ge__ __add__ __mul__ __or__ __and__ __sub__
    __xor__ __ror__ __repr__ __str__ __format__ __hash__ __sizeof__ __copy__ __reduce__
    __reduce_ex__ __getstate__ __length_hint__
""")
"""Of the standard library's containers and buffers. Their other methods change the receiver."""

KEEPS_ITS_ARGUMENTS = _names("""
    append appendleft add insert setdefault get pop discard move_to_end __setitem__ __getitem__
    __delitem__ send throw
""")
"""Methods that store an argument or use it as a key, and do not look inside it."""

CALLS_AN_ARGUMENT = _names("""
    map filter filterfalse iter reduce starmap accumulate takewhile dropwhile groupby sorted sort
    min max defaultdict call
""")
"""They call a function that they are given, which may be C code with effects of its own."""

DEPENDS_ON_ORDER = _names("""
    list tuple deque iter enumerate zip map filter chain islice cycle join extend fromkeys reduce
""")
"""Given a set, their result shows the order of its members."""

READS_FILES = _names("""
    stat lstat fstat access listdir scandir readlink getcwd getcwdb isatty statvfs _path_normpath
    _path_splitroot_ex
""")
"""Of the functions of `os`. The others are taken to change files."""

CANNOT_BE_CONTROLLED = {
    "_socket": "a socket",
    "_ssl": "a socket",
    "select": "a blocking C call",
    "fcntl": "a blocking C call",
    "_ctypes": "a C call through ctypes",
    "ctypes": "a C call through ctypes",
    "_signal": "a signal",
    "_asyncio": "an event loop",
    "_multiprocessing": "multiprocessing",
    "_posixsubprocess": "a subprocess",
    "greenlet": "a greenlet",
    "mmap": "shared memory",
}
"""By module. Before the first thread starts they are harmless, since they happen only once."""

BLOCKING_IN_OS = _names("pipe pipe2 wait waitpid waitid wait3 wait4 eventfd openpty")

ACTS_WHEN_IMPORTED = _names("""
    concurrent.futures.thread concurrent.futures.process concurrent.futures.interpreter
    multiprocessing logging threading asyncio random tempfile readline rlcompleter antigravity this
    idlelib
""")
"""They register exit hooks, draw random numbers or the like, so it matters when they are run."""

_BINARY = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
SPECIAL_METHODS = frozenset(
    f"__{name}__"
    for name in (
        *(prefix + each for each in _BINARY.split() for prefix in ("", "r", "i")),
        *_names("""
            new init del call repr str format hash bool eq ne lt le gt ge getattr getattribute
            setattr delattr get set delete len getitem setitem delitem missing iter next reversed
            contains enter exit neg pos abs invert int float index bases
        """),
    )
)
"""The interpreter calls these by itself."""

INTERPRETER_SETTINGS = _names("""
    setrecursionlimit getrecursionlimit setswitchinterval getswitchinterval set_int_max_str_digits
    get_int_max_str_digits set_threshold get_threshold field_size_limit register_dialect
    unregister_dialect setdefaulttimeout getdefaulttimeout
""")
"""In modules that otherwise keep no state, these change or read what all threads share."""

CHANGES_A_SETTING = {
    "tzset": 0, "setlocale": 2, "setrecursionlimit": 1, "set_int_max_str_digits": 1,
    "field_size_limit": 1, "register_dialect": 1, "unregister_dialect": 1, "register_error": 2,
}  # fmt: skip
"""Given this many arguments. Other C code reads the setting with no hook, so there is no pass."""

RELEASES_THE_GIL_BETWEEN_ITEMS = _names("writelines writerows executemany")
"""Of their last argument. So does `print`, between the pieces that it writes to a file."""

WORKS_IN_PIECES = _names("readline readlines dump load executescript")
"""On a file they let go of the GIL between pieces, where no step can be put."""

SEES_ALL_THREADS = _names("""
    type.__subclasses__ sys._current_frames sys._current_exceptions sys.getrefcount gc.get_objects
    gc.get_referrers _weakref.getweakrefcount _weakref.getweakrefs atexit._ncallbacks Context.get
    Context.items Context.keys Context.values
""")
"""Their results depend on what other threads do between hooks, so they rule out a pass."""
