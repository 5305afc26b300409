"""The decorators that compile hot arithmetic, with an on-disk cache that cannot go stale."""

import ast
import hashlib
import io
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import llvmlite.binding as llvm
import numba
from numba.core import caching, cgutils, codegen, compiler, registry
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_CACHE = Path(
    numba.config.CACHE_DIR
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "irl_control", "numba")
)
_CHECKSUM_BYTES = hashlib.sha256().digest_size

# numba names a record type in machine code by a per-process counter, so code cached by two
# processes for two record layouts can share a symbol. Naming it by its layout keeps them apart.
numba.types.Record.mangling_args = property(  # type: ignore[assignment, method-assign]
    lambda record: ("Record", (zlib.crc32(record.name.encode()),))
)


@cache
def compute_source_digest(source: Path) -> str:
    """Hash a source file together with every module of this package that it imports."""
    text = source.read_bytes()
    digest = hashlib.sha256(text)
    for node in ast.parse(text).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("irl_control"):
            module = _ROOT.joinpath(*str(node.module).split("."))
            for path in (module, *(module / alias.name for alias in node.names)):
                if path.with_suffix(".py").is_file():
                    digest.update(compute_source_digest(path.with_suffix(".py")).encode())
    return digest.hexdigest()[:16]


class _CacheLocator(caching._CacheLocator):
    """Selects one directory for each state of the sources, whether or not it is writable.

    numba checks only a function's own file, and would keep old copies of its callees. Its own
    locators also replace a read-only directory by `__pycache__`, or raise RuntimeError.
    """

    def __init__(self, function: Any, source: str) -> None:
        self._py_file, self._line_number = source, function.__code__.co_firstlineno
        self._module_name = function.__module__  # so two installs of one source share the cache

    @classmethod
    def from_function(cls, function: Any, source: str) -> "_CacheLocator":
        return cls(function, source)

    def get_cache_path(self) -> str:
        return str(_CACHE / self.get_source_stamp() / self._module_name)

    def get_source_stamp(self) -> str:
        return compute_source_digest(Path(self._py_file))

    def get_disambiguator(self) -> str:
        return str(self._line_number)


class _VerifiedCacheFile(caching.IndexDataCacheFile):
    """Appends a SHA-256 checksum to each file, and treats a file that fails it as a cache miss.

    Catching pickle's errors is not enough: corrupt machine code unpickles, and then crashes.
    """

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        buffer = io.BytesIO()
        yield buffer
        content = buffer.getvalue()
        with super()._open_for_write(path) as file:
            file.write(content + hashlib.sha256(content).digest())  # pickle ignores the suffix

    def _load_index(self) -> dict[Any, str]:
        return super()._load_index() if _verify_checksum(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _verify_checksum(self._data_path(name)) else None

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        # A rebuilt index reuses file names. If the data file's write then fails, the index points
        # to the code of another signature.
        stored_key, data = super().load(key) or (None, None)
        return data if stored_key == key else None


def _verify_checksum(path: str) -> bool:
    try:
        content = Path(path).read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content[:-_CHECKSUM_BYTES]).digest() == content[-_CHECKSUM_BYTES:]


class _CacheImplementation(caching.CompileResultCacheImpl):
    _locator_classes = [_CacheLocator]


class _FunctionCache(caching.FunctionCache):
    """A cache whose failures cost a compilation and never stop a run."""

    _impl_class = _CacheImplementation

    def __init__(self, function: Any, suffix: str = "") -> None:
        super().__init__(function)
        stem, stamp = self._impl.filename_base + suffix, self._impl.locator.get_source_stamp()
        self._cache_file = _VerifiedCacheFile(self.cache_path, stem, stamp)

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):  # a full or read-only directory
            super().save_overload(signature, data)


class _CalleeLibrary(codegen.JITCodeLibrary):
    """The LLVM code of a function that compiled code calls, which only its callers optimise.

    numba otherwise optimises each function and generates machine code for it together with all its
    callees, so the innermost ones are processed once for every level above them.
    """

    def _optimize_final_module(self) -> None:
        module = self._final_module
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        self._shared_module = module.clone()  # what callers link, and the cache stores
        _, pass_builder = self._codegen._function_pass_manager()
        pass_manager = llvm.create_new_module_pass_manager()
        pass_manager.add_global_dead_code_eliminate_pass()  # leaves no function to generate
        pass_manager.run(module, pass_builder)


class _CalleeCompiler(compiler.Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), "callee")
        self.state.library.enable_object_caching()


class _EntryPoint(registry.CPUDispatcher):
    """A function as Python calls it. Compiled code gets `callee` in its place."""

    callee: Any
    _cache: Any

    @property
    def _numba_type_(self) -> Any:
        return self.callee._numba_type_


_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _create_callee(function: Any, **options: Any) -> Any:
    options |= _OPTIONS | {"no_cpython_wrapper": True}
    return registry.CPUDispatcher(function, targetoptions=options, pipeline_class=_CalleeCompiler)


def _create_cached_dispatcher(function: Any, **options: Any) -> Any:
    dispatcher = _EntryPoint(function, targetoptions=dict(_OPTIONS))
    dispatcher._cache = _FunctionCache(function)
    dispatcher.callee = _create_callee(function, **options)
    dispatcher.callee._cache = _FunctionCache(function, ".callee")
    return dispatcher


def jit(function: Function) -> Function:
    """Compile a function on first use. Division by zero gives inf or NaN, as in NumPy.

    Return to Python only numbers, plain tuples of them, or one array. numba crashes if Ctrl-C comes
    as it builds a named tuple, and raises SystemError for a tuple of arrays.
    """
    return _create_cached_dispatcher(function)


def jit_inline(function: Function) -> Function:
    """Like `jit`, for a small function whose call would cost more than its body."""
    return _create_cached_dispatcher(function, forceinline=True)


def jit_closure(function: Function) -> Function:
    """Like `jit_inline`, for a closure over compiled functions that only compiled code calls.

    Its source does not identify its code, so it is cached only as a part of its caller.
    """
    return _create_callee(function, forceinline=True)


_intrinsic: Any = intrinsic  # its own annotation does not drop the first parameter


@_intrinsic
def copy_record(_context: Any, destination: Any, source: Any) -> Any:
    """In compiled code, copy `source` into `destination`, a record of the same layout.

    Use it in place of assigning to a field that is a record. For that LLVM generates a load and a
    store of each byte, which takes seconds to compile, again in every function that calls it.
    """
    if destination != source:
        return None

    def generate_code(context: Any, builder: Any, _signature: Any, pointers: Any) -> None:
        byte_count = context.get_constant(numba.intp, source.size)
        cgutils.raw_memmove(builder, pointers[0], pointers[1], byte_count, itemsize=1)

    return numba.void(destination, source), generate_code
