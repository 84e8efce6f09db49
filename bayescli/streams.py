"""The input stream: a path, or - for standard input, decompressed and decoded to valid UTF-8."""

import codecs
import io
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
lazy import tempfile
lazy from compression import bz2, lzma, zlib, zstd

from bayescli.errors import BayesError, check_limit
from bayescli.options.values import STDIN

FILE_START_BYTES = 2**12
MAX_SPOOLED_GIGABYTES = 2
_INFLATED_CHUNK_BYTES = 2**21
_SLICE_BYTES = 2**16  # a decompressor copies its unused input, so it gets little at a time
is_stdin_allowed = ContextVar("is_stdin_allowed", default=True)  # false in a library call
_ENCODING_BY_BOM = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16, whose BOM is a prefix of this one
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_DECOMPRESSOR_BY_SIGNATURE: dict[tuple[bytes, ...], Callable[[], Any]] = {
    (b"\x1f\x8b",): lambda: zlib.decompressobj(wbits=31),
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): lambda: bz2.BZ2Decompressor(),
    (b"\xfd7zXZ",): lambda: lzma.LZMADecompressor(memlimit=2**28),
    (b"\x28\xb5\x2f\xfd", b"P*M\x18"): lambda: zstd.ZstdDecompressor(),  # or a skippable frame
}
COMPRESSION_SIGNATURES = tuple(chain(*_DECOMPRESSOR_BY_SIGNATURE))

type ChunkReader = Callable[[InputStream], Iterable[bytes]]


class InputStream(ExitStack):
    """An open input. Consume either `text_chunks`, which are valid UTF-8, or `to_seekable()`."""

    def __init__(
        self, file: BinaryIO, name: str, read_chunks: ChunkReader, encoding: str | None = None
    ) -> None:
        super().__init__()
        self.file, self.name, self.is_compressed = file, name, False
        self.offset = self.bytes_read = 0  # before and after decompression
        self._is_data_file = encoding is not None
        self.status: os.stat_result | None = None  # only of a regular file
        self.is_pipe = False  # not `seekable()`, which is true of a pipe on Windows
        with suppress(OSError):  # an in-memory file has no descriptor
            status = os.fstat(file.fileno())
            self.is_pipe = not stat.S_ISREG(status.st_mode)
            self.status = None if self.is_pipe else status
        self.start, self._raw_chunks = _peek_signature(self._read_raw_chunks(read_chunks))
        self.declared_encoding = _ENCODING_BY_BOM.get(find_bom(self.start), encoding)
        self.text_chunks = self._decode_chunks()

    def peek_text(self) -> bytes:
        first_chunk = next(self.text_chunks, b"")
        self.text_chunks = chain([first_chunk], self.text_chunks)
        return first_chunk

    def to_seekable(self) -> BinaryIO:
        """Return the undecoded file at offset 0: in memory if piped, on disk if compressed."""
        file = self.file
        if self.is_compressed:
            with translate_read_errors(self.name, "cannot be decompressed", "Decompress it first."):
                file = self.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
                for chunk in self._raw_chunks:
                    if file.write(chunk) < len(chunk) or file.tell() > MAX_SPOOLED_GIGABYTES << 30:
                        raise ValueError(f"it exceeds {MAX_SPOOLED_GIGABYTES} GB or the free space")
        elif self.is_pipe:
            file = io.BytesIO(b"".join(self._raw_chunks))
        file.seek(0)
        return file

    def _read_raw_chunks(self, read_chunks: ChunkReader) -> Iterator[bytes]:
        with translate_read_errors(self.name):
            start, chunks = _peek_signature(iter(read_chunks(self)))
            for signatures, create_decompressor in _DECOMPRESSOR_BY_SIGNATURE.items():
                if start.startswith(signatures):
                    self.is_compressed, chunks = True, self._decompress(chunks, create_decompressor)
            for chunk in chunks:
                self.bytes_read += len(chunk)
                self.offset += 0 if self.is_compressed else len(chunk)
                yield chunk

    def _decompress(self, chunks: Iterator[bytes], create: Callable[[], Any]) -> Iterator[bytes]:
        """Yield every member. `bz2.open` and `lzma.open` would skip a corrupt later one."""
        problem, fix = "is corrupt compressed data", "Download or compress it again."
        with translate_read_errors(self.name, problem, fix, (Exception,)):  # each has its own type
            decompressor, output = create(), bytearray()
            for file in map(io.BytesIO, chunks):
                while data := file.read(_SLICE_BYTES):
                    self.offset += len(data)
                    part = b""
                    # Null bytes may pad a member.
                    while (data := data.lstrip(b"\0")) if decompressor.eof else data or part:
                        decompressor = create() if decompressor.eof else decompressor
                        output += (part := decompressor.decompress(data, _INFLATED_CHUNK_BYTES))
                        tail = getattr(decompressor, "unconsumed_tail", b"")  # only in zlib
                        data = decompressor.unused_data or tail
                        if len(output) >= _INFLATED_CHUNK_BYTES:
                            yield output.take_bytes(_INFLATED_CHUNK_BYTES)
            if not decompressor.eof:
                raise EOFError("it is truncated")
            yield from filter(None, [bytes(output)])

    def _decode_chunks(self) -> Iterator[bytes]:
        encoding, lf_count, cr_count = self.declared_encoding or "utf-8", 0, 0
        decoder = codecs.getincrementaldecoder(encoding)()
        start = next(self._raw_chunks, b"").removeprefix(find_bom(self.start))
        try:
            for chunk in chain(filter(None, [start]), self._raw_chunks, [b""]):
                is_verbatim = encoding == "utf-8" and not decoder.getstate()[0]
                if text := decoder.decode(chunk, final=not chunk):
                    yield chunk if is_verbatim and not decoder.getstate()[0] else text.encode()
                lf_count += text.count("\n")
                cr_count += 0 if lf_count else text.count("\r")  # for CR line ends
        except (UnicodeDecodeError, UnicodeEncodeError) as cause:
            prefix = cause.object[: cause.start]
            codec = cause.encoding if "utf" in cause.encoding else "latin-1"  # to count the lines
            text = prefix if isinstance(prefix, str) else prefix.decode(codec, "ignore")
            line = 1 + (lf_count + text.count("\n") or cr_count + text.count("\r"))
            label = "UTF-8" if encoding.startswith("utf-8") else encoding
            hint = ", or name its encoding, as in --encoding cp1252" * self._is_data_file
            if not self._is_data_file:  # --follow answers each line before the invalid one
                yield text.encode()
            problem = f"{self.name}, line {line} is not {label} text"
            raise BayesError(problem, f"Save it as UTF-8{hint}.") from None


def _peek_signature(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first chunk, and all chunks. A pipe may deliver a signature in several."""
    start, signatures = b"", (*_ENCODING_BY_BOM, *COMPRESSION_SIGNATURES)
    for chunk in chunks:
        start += chunk
        if not any(signature.startswith(start) for signature in signatures):
            break
    return start, chain([start] if start else [], chunks)


@contextmanager
def open_input(
    path: str, read_chunks: ChunkReader, encoding: str | None = None
) -> Iterator[InputStream]:
    """Open `path`. `encoding` is None if there is no --encoding option, and a BOM overrides it."""
    if path != STDIN:
        with translate_read_errors(path):
            file: BinaryIO = Path(path).open("rb")  # noqa: SIM115
    elif not is_stdin_allowed.get():
        fix = "Give a path or a frame, or the columns themselves as lists or arrays."
        raise BayesError("file is missing, and a Python call never reads standard input", fix)
    elif sys.stdin is None or sys.stdin.isatty():
        fix = "Pipe it in, as in: cat FILE | bayescli ..."
        raise BayesError("standard input is needed, but nothing is piped in", fix)
    else:
        file = sys.stdin.buffer
    with file, InputStream(file, get_display_name(path), read_chunks, encoding) as stream:
        yield stream


def get_display_name(path: str) -> str:
    return "standard input" if path == STDIN else path


def find_bom(start: bytes) -> bytes:
    return next(filter(start.startswith, _ENCODING_BY_BOM), b"")


@contextmanager
def translate_read_errors(
    name: str,
    problem: str = "cannot be read",
    fix: str = "Check the path.",
    error_types: tuple[type[BaseException], ...] = (OSError, ValueError),
) -> Iterator[None]:
    """Reraise any of `error_types` as a `BayesError` that gives the first line of its reason."""
    try:
        yield
    except BayesError:
        raise
    except error_types as error:
        reason = str(getattr(error, "strerror", None) or error).partition("\n")[0]
        raise BayesError(f"{name} {problem}: {reason}", fix) from None


def _read_ready_chunks(stream: Any) -> Iterator[bytes]:
    return iter(lambda: stream.file.read1(2**14), b"")


def read_stdin_line_batches() -> Iterator[list[str]]:
    """Yield the lines of standard input in batches: those that are ready without blocking."""
    pending = b""
    subject = "a line of standard input"
    with open_input(STDIN, _read_ready_chunks) as stream:
        for chunk in stream.text_chunks:
            *lines, pending = (pending + chunk).split(b"\n")
            yield [line.decode() for line in lines]
            check_limit(len(pending) / 2**20, 1, "MB", "Give one result per line.", subject)
    yield [pending.decode()]


def read_text(path: str, max_megabytes: int) -> str:
    with open_input(path, _read_ready_chunks) as stream:
        content = bytearray()
        for chunk in stream.text_chunks:
            megabytes = stream.bytes_read / 2**20
            check_limit(megabytes, max_megabytes, "MB", "Give a smaller one.", stream.name)
            content += chunk
        return content.decode()


def read_file_start(path: Path) -> bytes:
    """Return the first 4 kB of `path`, or no bytes if it is not a readable regular file."""
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return file.read(FILE_START_BYTES)
    return b""
