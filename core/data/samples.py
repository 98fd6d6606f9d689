"""The one reader of samples: from a layer or table to clean values at places in metres."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import ScorpanError, counted, listing
from ..jobs.checkpoints import checked, checkpoint
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..limits import CLASSES
from .coordinates import check_coordinates, strays
from .crs import Frame, as_wkt, crs_name, near_longitude
from .grid import Bounds, Grid
from .horizons import place_horizons, refuse_horizons
from .numbers import missing_codes, read_numbers
from .raster import MISSING_CODES
from .table import Table

FEWEST_LOCATIONS = 5
_NO_CLASS = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "-9999")
_SAME_PLACE_METRES = 1e-4
_OUTLIER_GAP = 10.0


@dataclass(frozen=True)
class Samples:
    """Values at places, sorted by x and then y so that no result depends on the rows' order.

    `rows` gives each sample's position in its table, and `source_order` restores that order.
    For a class field, `values` index `classes`.
    """

    name: str
    xy: np.ndarray  # Metres, in `frame`.
    values: np.ndarray
    rows: np.ndarray
    frame: Frame = field(default_factory=Frame)
    crs: str = ""  # Of the layer.
    classes: tuple[str, ...] = ()
    error_variance: np.ndarray | None = None
    extra: Mapping[str, np.ndarray] = field(default_factory=dict)  # Other columns, as read.

    def __len__(self) -> int:
        return len(self.values)

    @property
    def source_order(self) -> np.ndarray:
        return np.argsort(self.rows, kind="stable")

    def located_in(self, crs: str) -> np.ndarray:
        xy = self.frame.from_metres(self.xy, crs)
        return near_longitude(xy, crs, xy[:, 0].max(initial=-180))

    def describe_extent(self) -> str:
        return Bounds.of(self.located_in(self.crs)).describe(self.crs)

    def describe_rows(self, which: np.ndarray) -> str:
        """For a message: the rows of some samples, counted from 1 under the header."""
        rows = np.unique(self.rows[which]) + 1
        return f"{'row' if len(rows) == 1 else 'rows'} {listing(rows)}"

    def numbers(self, name: str) -> np.ndarray:
        """One of the `extra` columns as numbers."""
        cells = np.full(int(self.rows.max()) + 1, None, dtype=object)
        cells[self.rows] = self.extra[name]  # In their own rows, which messages name.
        return read_numbers(cells.tolist(), name)[0][self.rows]

    def take(self, which: np.ndarray) -> Samples:
        return replace(
            self,
            xy=self.xy[which],
            values=self.values[which],
            rows=self.rows[which],
            error_variance=None if self.error_variance is None else self.error_variance[which],
            extra={name: cells[which] for name, cells in self.extra.items()},
        )

    def merged(self, job: Job) -> Samples:
        """One sample for each place, with the mean of its values, as kriging needs."""
        places = place_numbers(self.xy)
        counts = np.bincount(places)
        if len(counts) == len(self):
            return self
        job.info(
            f"Merged {counted(int(counts[counts > 1].sum()), 'sample')} at "
            f"{counted(int(np.sum(counts > 1)), 'duplicate location')} to their mean "
            f"({self.describe_rows(counts[places] > 1)}); {len(counts):,} locations remain."
        )
        by_row = self.source_order
        first = self.take(by_row[np.unique(places[by_row], return_index=True)[1]])
        errors = self.error_variance
        return replace(
            first,
            values=np.bincount(places, self.values) / counts,
            error_variance=None if errors is None else np.bincount(places, errors) / counts**2,
        )

    def check_enough(self, fewest: int = FEWEST_LOCATIONS) -> None:
        """Refuse samples that no spatial model can be fitted to."""
        places = int(place_numbers(self.xy).max(initial=-1)) + 1
        if places < fewest:
            raise ScorpanError(
                f"The field '{self.name}' has {counted(len(self), 'usable value')} at "
                f"{counted(places, 'location')}. Samples at {fewest} or more different locations "
                "are needed, and 50 or more for a reliable map."
            )
        if fewest > 1 and np.ptp(self.values) == 0:
            value = self.classes[int(self.values[0])] if self.classes else f"{self.values[0]:g}"
            raise ScorpanError(
                f"The field '{self.name}' is constant: every sample has the value {value}. "
                "A field that varies is needed."
            )


def place_numbers(xy: np.ndarray) -> np.ndarray:
    """A number from 0 for each location, shared by its replicates and ordered by x and y."""
    if not len(xy):
        return np.zeros(0, dtype=int)
    checkpoint()
    x, y = (np.round((along - along.min()) / _SAME_PLACE_METRES) for along in xy.T)
    # Asking for the index picks the stable sort, which is quick on samples that are in order.
    return np.unique(x + 1j * y, return_index=True, return_inverse=True)[2]


def read_samples(
    source: Table | PathLike,
    name: str,
    *,
    x_field: str = "",
    y_field: str = "",
    crs: str = "",
    below_limit: str = "refuse",
    as_classes: bool = False,
    error_field: str = "",
    keep: Sequence[str] = (),
    profile_field: str = "",
    frame: Frame | None = None,
    beside: Grid | None = None,
    fewest: int = FEWEST_LOCATIONS,
    job: Job | None = None,
) -> Samples:
    """Clean samples of the field `name`. What is left out is told to `job`.

    `crs` is for coordinates in fields, or for a layer that has none. `error_field` holds each
    measurement's standard deviation, and `keep` names further columns to carry along. `frame`
    puts the samples in the plane of others, and `beside` is a grid to mention in messages.
    A table of horizons is refused unless `profile_field` says that it is one.
    """
    job = job or Job()
    table = (source if isinstance(source, Table) else Table.open(source)).under_header(name)
    values, classes = _values(table, name, below_limit, as_classes, job)
    xy, rows = table.locations(x_field, y_field)
    job.check()
    if profile_field:
        xy, rows = place_horizons(xy, rows, table.column(profile_field))
    usable = _usable(table, name, values, xy, rows, as_classes, job)
    xy, rows = xy[usable], rows[usable]
    crs = as_wkt((crs or table.crs) if x_field else (table.crs or crs))
    if len(xy):
        stray = strays(xy, crs, beside)
        if stray.any():
            job.warn(
                f"Left out {counted(int(stray.sum()), 'sample')} far from all others, like a "
                f"mistyped place: row {listing(rows[stray] + table.skipped_rows + 1)}."
            )
        xy, rows = xy[~stray], rows[~stray]
    samples = Samples(
        table.find(name) or name,
        xy,
        values[rows],
        rows + table.skipped_rows,
        classes=classes,
        error_variance=_error_variance(table, error_field, rows) if error_field else None,
        extra={other: np.array(table.column(other), dtype=object)[rows] for other in keep},
    )
    if not len(samples):
        samples.check_enough(fewest)
    job.check()
    check_coordinates(table.name, xy, crs, beside, job)
    frame = frame or Frame.around(xy, crs)
    samples = replace(samples, xy=frame.to_metres(xy, crs), frame=frame, crs=crs)
    lost = np.isnan(samples.xy).any(axis=1)
    if lost.any():
        raise ScorpanError(
            f"The coordinates in {samples.describe_rows(lost)} of '{table.name}' do not exist "
            f"in {crs_name(crs)}. Correct them, or check the CRS."
        )
    if frame.crs != crs:
        job.info(f"Distances are true metres, from a local projection of {crs_name(crs)}.")
    places = place_numbers(samples.xy)
    samples.check_enough(fewest)
    job.check()
    if not as_classes:
        _warn_of_outliers(samples, job)
    if not profile_field:
        refuse_horizons(table, name, rows, places, job)
    return samples.take(np.lexsort((samples.values, places)))


def _values(
    table: Table, name: str, below_limit: str, as_classes: bool, job: Job
) -> tuple[np.ndarray, tuple[str, ...]]:
    cells = table.column(name)
    if as_classes:
        return _class_codes(cells, name)
    first_row = table.skipped_rows + 1
    values, halved = read_numbers(cells, name, below_limit=below_limit, first_row=first_row)
    if halved:
        job.info(f"Set {counted(halved, 'value')} under a detection limit to half that limit.")
    return values, ()


def class_label(cell: object) -> str:
    """One spelling for a class, whether it was stored as 2, 2.0 or " 2"."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def _class_codes(cells: Sequence[object], name: str) -> tuple[np.ndarray, tuple[str, ...]]:
    # "None", "Na" and "-" are missing numbers, but may well be classes.
    texts = ["" if cell is None else class_label(cell) for cell in checked(cells)]
    labels = [None if text in _NO_CLASS else text for text in texts]
    found = {label for label in labels if label is not None}
    CLASSES.check(len(found), f"The field '{name}'")
    classes = sorted(
        found, key=lambda text: (0, int(text), text) if text.isdecimal() else (1, 0, text)
    )
    codes: dict[str | None, float] = {label: float(code) for code, label in enumerate(classes)}
    return np.array([codes.get(label, np.nan) for label in labels]), tuple(classes)


def _usable(
    table: Table,
    name: str,
    values: np.ndarray,
    xy: np.ndarray,
    rows: np.ndarray,
    as_classes: bool,
    job: Job,
) -> np.ndarray:
    """Which points have a place and a value. Each kind of loss is told."""
    placed = np.isfinite(xy).all(axis=1) & ~np.isin(xy, MISSING_CODES).all(axis=1)
    has_place = np.zeros(len(values), dtype=bool)
    has_place[rows[placed]] = True
    cells = table.column(name)
    dropped: dict[str, list[int]] = {}
    unknown = np.isnan(values)
    if not as_classes:
        unknown |= np.isin(values, MISSING_CODES) | missing_codes(values)
    for row in checked(np.flatnonzero(unknown | ~has_place).tolist()):
        if not has_place[row]:
            kind = "with no data" if table.is_blank(row) else "with an empty geometry or no X and Y"
        elif not np.isnan(values[row]):
            kind = f"with the missing-value code {values[row]:g} in '{name}'"
        elif isinstance(cells[row], float):
            kind = f"with NaN or infinity in '{name}'"
        else:
            kind = f"with a missing value (NULL, NA or blank) in '{name}'"
        dropped.setdefault(kind, []).append(row + table.skipped_rows + 1)
    for kind, numbers in dropped.items():
        job.info(f"Left out {counted(len(numbers), 'row')} {kind}: {listing(numbers)}.")
    return placed & ~unknown[rows]


def _error_variance(table: Table, error_field: str, rows: np.ndarray) -> np.ndarray:
    errors = table.numbers(error_field)[rows]
    if not (errors >= 0).all():
        raise ScorpanError(
            f"The field '{error_field}' is missing or negative in rows "
            f"{listing(rows[~(errors >= 0)] + table.skipped_rows + 1)}. Give each sample's "
            "measurement error as a standard deviation, with 0 for an exact value."
        )
    return errors**2


def _warn_of_outliers(samples: Samples, job: Job) -> None:
    """It may be a true hot spot, so it stays."""
    low, high = np.quantile(samples.values, [0.05, 0.95], axis=0)
    reach = _OUTLIER_GAP * (high - low)
    extreme = (samples.values < low - reach) | (samples.values > high + reach)
    if reach > 0 and extreme.any():
        job.warn(
            f"'{samples.name}' has extreme values, such as {samples.values[extreme][0]:g} where "
            f"most lie from {low:.3g} to {high:.3g} ({samples.describe_rows(extreme)}). They will "
            "dominate the result. Correct them if they are typing errors, or else use a TRANSFORM."
        )
