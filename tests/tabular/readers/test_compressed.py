"""Compressed input, from a path or a pipe."""

import io
import tracemalloc
from compression import bz2, gzip, lzma, zstd
from pathlib import Path
from random import Random

import polars as pl
import pytest
from helpers import assert_refused, run_cli, run_shell, write_file, write_workbook

from bayescli import streams

ROWS = b"id,prior\na,0.5\nb,0.25\n"
POSTERIORS = "0.75\n0.5\n"
each_codec = pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd], ids=lambda c: c.__name__)


@each_codec
def test_every_format_is_decompressed(codec):
    pl.DataFrame({"prior": [0.5, 0.25]}).write_parquet(parquet := io.BytesIO())
    workbook = Path(write_workbook([["prior"], [0.5], [0.25]])).read_bytes()
    array = b'[{"prior": 0.5}, {"prior": 0.25}]'
    for content in (ROWS, ROWS.decode().encode("utf-16"), array, parquet.getvalue(), workbook):
        write_file("a", codec.compress(content))
        assert run_cli("batch a --lr 3 -q").stdout == POSTERIORS


@each_codec
def test_all_members_are_read_across_chunk_boundaries(codec):
    content = ROWS * 300_000
    archive = codec.compress(content[:9]) + bytes(4) + codec.compress(content[9:]) + bytes(8)
    chunks = [archive[index : index + 3] for index in range(0, len(archive), 3)]
    stream = streams.InputStream(io.BytesIO(), "a", lambda _: chunks)
    assert b"".join(stream.text_chunks) == content


def test_pipe_is_decompressed():
    write_file("a.gz", gzip.compress(ROWS))
    assert run_shell("cat a.gz | bayescli batch --lr 3 -q").stdout == POSTERIORS


@each_codec
def test_truncated_or_corrupt_archive_leaves_no_output(codec):
    archive = codec.compress(ROWS)
    corrupt_member = archive[:4] + bytes(byte ^ 255 for byte in archive[4:])
    for content in (archive[:-1], archive + corrupt_member, archive + b"c,0.1\n"):
        write_file("a", content)
        assert_refused("batch a --lr 3", "a is corrupt compressed data")
        assert_refused("batch a --lr 3 -o out.csv", "a is corrupt compressed data")
    assert [path.name for path in Path().iterdir()] == ["a"]


def test_archive_is_never_replaced_or_imitated():
    write_file("a.csv", archive := gzip.compress(ROWS))
    assert_refused("batch a.csv --lr 3 -o a.csv", "compressed")
    assert_refused("batch --lr 3 -o a.csv", "compressed", stdin=archive)
    for suffix in ("gz", "bz2", "xz", "zst"):
        assert_refused(f"batch a.csv --lr 3 -o out.csv.{suffix}", "does not write")
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"a.csv": archive}


@pytest.mark.parametrize("invalid_row", [b"c,7\n", b"\xe9,0.5\n"])
def test_error_gives_decompressed_line_number(invalid_row):
    write_file("a.gz", gzip.compress(ROWS + b"c,0.5\n" * 400_000 + invalid_row))
    assert_refused("batch a.gz --lr 3 -o out.csv", "line 400004")


def test_offset_tracks_compressed_bytes():
    archive = gzip.compress(Random(0).randbytes(2**22).hex().encode(), compresslevel=1)
    stream = streams.InputStream(io.BytesIO(), "a", lambda _: [archive])
    progress = [stream.offset / len(archive) for _ in stream.text_chunks]
    assert progress == pytest.approx([0.25, 0.5, 0.75, 1], abs=0.03)


def test_size_limits_apply_to_decompressed_bytes(monkeypatch):
    padding = zstd.compress(b"a" * 2**24) * 64  # 1 GB
    write_file("a", padding)
    tracemalloc.start()
    assert_refused("scenario ./a", "past the limit")
    assert_refused("batch a --lr 3", "line 1", "4 MB")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2**27
    write_file("a", zstd.compress(b"prior\n0.5\n" + b"\n" * 2**23))
    assert_refused("batch a --lr 3 -o out.csv", "blank lines")
    monkeypatch.setattr(streams, "MAX_SPOOLED_GIGABYTES", 0)
    write_file("a", zstd.compress(b"PAR1") + padding)
    assert_refused("batch a --lr 3", "exceeds 0 GB")
