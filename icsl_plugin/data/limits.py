"""How small and how large a population may be. Sizes are checked before anything is copied.

The limit on matrix entries counts individuals × (variables × (lags + 1))², and the limit on a file
holds for one text file or workbook, unpacked. Elsewhere the fit refuses duplicate column names,
time stamps or individuals, undeclared text, complex or infinite values, and tables that seem to be
transposed.
"""

from __future__ import annotations

from ..errors import DataError

MIN_ROWS = 6
MAX_VARIABLES = 2_000
MAX_INDIVIDUALS = 10_000
MAX_CELLS = 250_000_000
MAX_MATRIX_ENTRIES = 200_000_000
MAX_FILE_BYTES = 1_000_000_000
MOST_ROWS_PER_GIVEN = 12  # blank rows cost time too; beyond this the longest gaps become breaks
# Strengths are ratios of two spreads, and their variances are the squares of those.
LARGEST_VALUE = 1e50
SMALLEST_SPREAD = 1e-50


def check_individuals(count: int) -> None:
    if count > MAX_INDIVIDUALS:
        raise DataError(
            f"There are more than {MAX_INDIVIDUALS:,} individuals, which is the limit. Fit them "
            "in batches. If those are rows, give one (rows, variables) table per individual."
        )


def check_cells(count: int, where: str = "The data") -> None:
    if count > MAX_CELLS:
        raise DataError(
            f"{where} would take {count:,} cells, and the limit is {MAX_CELLS:,}. "
            "Use fewer rows, variables or individuals."
        )


def check_variables(count: int) -> None:
    if count > MAX_VARIABLES:
        raise DataError(
            f"There are {count:,} variables, and the limit is {MAX_VARIABLES:,}. Choose fewer "
            "columns or, if the tables are transposed, put the variables in the columns."
        )


def check_matrices(individuals: int, variables: int, lags: int) -> None:
    entries = individuals * (variables * (lags + 1)) ** 2
    if entries > MAX_MATRIX_ENTRIES:
        raise DataError(
            f"{individuals:,} individuals with {variables:,} variables and {lags:,} lags need "
            f"{entries:,} matrix entries, and the limit is {MAX_MATRIX_ENTRIES:,}. "
            "Use fewer variables, individuals or lags."
        )


def check_file_size(size: int, where: str) -> None:
    if size > MAX_FILE_BYTES:
        raise DataError(
            f"{where} holds {size:,} bytes of text, and the limit is {MAX_FILE_BYTES:,}. "
            "Split it into one file per individual, or save it as parquet."
        )
