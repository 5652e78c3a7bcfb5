"""Reading files through `read_batches`, for the tests of each format."""

import pyarrow as pa

from mtm.io.readers import read_batches


def read_arrow_table(path, content=None, names=("text",), **options):
    """Read `path`, after writing `content` to it if that is given."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return pa.Table.from_batches(list(read_batches(path, names, **options)))


def read_columns(path, content=None, names=("text",), **options):
    return read_arrow_table(path, content, names, **options).to_pydict()
