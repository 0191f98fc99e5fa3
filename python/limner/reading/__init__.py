"""Reading tables from files as people save them."""

from limner.reading._csv import Sheet, read_csv

__all__ = ["Sheet", "read_csv"]
