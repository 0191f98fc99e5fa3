"""Reading tables from files as people save them."""

from limner.reading._files import Sheet, read_chunks, read_table

__all__ = ["Sheet", "read_chunks", "read_table"]
