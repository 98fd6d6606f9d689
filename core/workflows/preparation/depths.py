"""From a table of horizons to values at fixed depths, one point for each profile."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.numbers import is_missing, missing_codes
from ...data.raster import MISSING_CODES
from ...data.samples import Samples, class_label, place_numbers
from ...errors import ScorpanError, counted, listing
from ...geostat.depth_spline import DepthSpline
from ...jobs.checkpoints import checked
from ...jobs.job import Job
from ...limits import Limit

STANDARD_DEPTHS = (0.0, 5.0, 15.0, 30.0, 60.0, 100.0, 200.0)
CENTIMETRES = {"cm": 1.0, "m": 100.0, "mm": 0.1, "in": 2.54}
HORIZONS = Limit("horizons", 1000, "Check that PROFILE_FIELD tells the profiles apart.")
INTERVALS = Limit("depths", 501, "Ask for fewer, thicker intervals.")

_SAME_PROFILE_METRES = 5.0
_LEAST_REACH = 0.5
_SHALLOWEST_CM, _DEEPEST_CM = 2.0, 250.0


@dataclass(frozen=True)
class Profile:
    """Depths are in centimetres. `sample` is its first horizon's index among the samples."""

    name: str
    sample: int
    tops: np.ndarray
    bottoms: np.ndarray
    values: np.ndarray
    spline: DepthSpline


@dataclass(frozen=True)
class DepthResult:
    horizons: Samples
    profiles: tuple[Profile, ...]  # In the table's order.
    depths: np.ndarray
    values: np.ndarray  # Shaped (profiles, intervals); NaN where a profile does not reach.
    smoothing: float

    @property
    def points(self) -> Samples:
        """Where each profile is."""
        return self.horizons.take(np.array([profile.sample for profile in self.profiles]))

    @property
    def interval_names(self) -> list[str]:
        """Such as "0_5", fit for the end of a field name."""
        edges = [f"{depth:g}".replace(".", "p").replace("-", "m") for depth in self.depths]
        return [f"{top}_{bottom}" for top, bottom in zip(edges, edges[1:])]


def parse_depths(text: str) -> np.ndarray:
    """The edges of the intervals, from "0,5,15" or "0-5, 5-15".

    >>> parse_depths("0-5; 5-15"), parse_depths("0, 7.5, 30")
    (array([ 0.,  5., 15.]), array([ 0. ,  7.5, 30. ]))
    """
    intervals = [re.split("[-–]", part) for part in re.split(r"[,;\s]+", text.strip("[] ")) if part]
    try:
        edges = [[float(edge) for edge in interval] for interval in intervals]
    except ValueError:
        edges = []
    INTERVALS.check(len(edges), "DEPTHS")
    depths = np.array([edge for interval in edges for edge in interval])
    if {len(interval) for interval in edges} == {2} and (depths[1:-1:2] == depths[2::2]).all():
        depths = np.append(depths[::2], depths[-1])
    elif any(len(interval) > 1 for interval in edges):
        depths = depths[:0]
    if len(depths) < 2 or not (np.diff(depths) > 0).all() or not np.isfinite(depths).all():
        raise ScorpanError(
            f"DEPTHS is '{text[:60]}'. Give the rising edges of the intervals in centimetres, "
            "such as 0,5,15,30."
        )
    return depths


def harmonise_depths(
    horizons: Samples,
    profile_field: str,
    top_field: str,
    bottom_field: str,
    depths: Sequence[float] | np.ndarray = STANDARD_DEPTHS,
    *,
    smoothing: float = 0.1,
    unit: str = "cm",
    job: Job | None = None,
) -> DepthResult:
    """Each profile's mean over the intervals between `depths`, which are in centimetres.

    Read `horizons` with `read_samples(..., keep=[the three fields], profile_field=...)`. `unit`
    is that of the table's depths.
    """
    job = job or Job()
    edges = np.asarray(depths, dtype=float)
    tops, bottoms = _depths(horizons, top_field, bottom_field, unit, job)
    members = _members(horizons, profile_field, np.isfinite(tops + bottoms) & (tops < bottoms), job)
    profiles = []
    for done, (name, own) in enumerate(members.items()):
        job.advance(done / len(members))
        HORIZONS.check(len(own), f"The profile '{name}'")
        order = own[np.lexsort((bottoms[own], tops[own]))]
        layers = (tops[order], bottoms[order], horizons.values[order])
        profiles.append(Profile(name, int(own[0]), *layers, DepthSpline.fit(*layers, smoothing)))
    _tell_of_gaps(profiles, job)
    values = np.array([_interval_means(profile.spline, edges) for profile in checked(profiles)])
    if np.isnan(values).all():
        raise ScorpanError(
            f"No profile reaches the depths from {edges[0]:g} to {edges[-1]:g} cm; the deepest "
            f"ends at {np.nanmax(bottoms):g} cm. Check DEPTH_UNIT, which is '{unit}', and DEPTHS."
        )
    values = _within_natural_limits(values, horizons.values, job)
    return DepthResult(horizons, tuple(profiles), edges, values, smoothing)


def _within_natural_limits(values: np.ndarray, observed: np.ndarray, job: Job) -> np.ndarray:
    """A spline overshoots. It must not pass 0 or 100 where no horizon does: as percentages."""
    lowest = 0 if observed.min() >= 0 else -np.inf
    highest = 100 if observed.max() <= 100 else np.inf
    for limit, beyond in ((lowest, values < lowest), (highest, values > highest)):
        if beyond.any():
            job.info(
                f"Set {counted(int(beyond.sum()), 'value')} to {limit}, which the spline passed."
            )
    return np.clip(values, lowest, highest)


def _interval_means(spline: DepthSpline, edges: np.ndarray) -> np.ndarray:
    tops, bottoms = edges[:-1], edges[1:]
    reached = spline.reach(tops, bottoms) >= _LEAST_REACH
    return np.where(reached, spline.means(tops, bottoms), np.nan)


def _depths(
    horizons: Samples, top_field: str, bottom_field: str, unit: str, job: Job
) -> tuple[np.ndarray, np.ndarray]:
    tops, bottoms = horizons.numbers(top_field), horizons.numbers(bottom_field)
    for depths in (tops, bottoms):
        depths[np.isin(depths, MISSING_CODES) | missing_codes(depths)] = np.nan
    known = np.isfinite(tops + bottoms)
    if known.any() and (bottoms[known] < tops[known]).all() and tops[known].max() <= 0:
        job.info("The depths are negative, so they were read as heights above the surface.")
        tops, bottoms = 0 - tops, 0 - bottoms
    if (tops > bottoms).any():
        raise ScorpanError(
            f"'{top_field}' is deeper than '{bottom_field}' in "
            f"{horizons.describe_rows(tops > bottoms)}. Correct them, or swap the two fields."
        )
    typical = np.median(bottoms[known]) * CENTIMETRES[unit] if known.any() else np.nan
    if typical < _SHALLOWEST_CM:
        raise ScorpanError(
            f"Half the horizons end above {typical:g} cm, so the depths seem to be in metres. "
            "Set DEPTH_UNIT=m."
        )
    if typical > _DEEPEST_CM:
        job.warn(f"Half the horizons end below {typical:g} cm. Check DEPTH_UNIT, which is {unit}.")
    return tops * CENTIMETRES[unit], bottoms * CENTIMETRES[unit]


def _members(
    horizons: Samples, profile_field: str, has_depths: np.ndarray, job: Job
) -> dict[str, np.ndarray]:
    """The usable horizons of each profile, in the table's order."""
    cells = horizons.extra[profile_field]
    has_name = np.array([not is_missing(cell) for cell in cells])
    for lost, cause in ((~has_name, "a profile"), (~has_depths, "depths or thickness")):
        if lost.any():
            rows = horizons.describe_rows(lost)
            job.warn(f"Left out {counted(int(lost.sum()), 'horizon')} without {cause} ({rows}).")
    members: dict[str, list[int]] = {}
    for index in checked(horizons.source_order.tolist()):
        if has_name[index] and has_depths[index]:
            members.setdefault(class_label(cells[index]), []).append(index)
    if not members:
        raise ScorpanError("No horizon has a profile, a top and a bottom. Check those fields.")
    scattered = [
        name
        for name, own in checked(members.items())
        if np.ptp(horizons.xy[own], axis=0).max() > _SAME_PROFILE_METRES
    ]
    if scattered:
        raise ScorpanError(
            f"The horizons of {counted(len(scattered), 'profile')} lie in different places "
            f"({listing(scattered)}). Check that '{profile_field}' is unique to each profile."
        )
    places = int(place_numbers(horizons.xy).max()) + 1
    if len(members) == len(horizons) >= 2 * places:
        raise ScorpanError(
            f"Every row has its own '{profile_field}', although the {len(horizons):,} rows lie at "
            f"only {places:,} places. Choose the field that a profile's horizons share."
        )
    return {name: np.array(own) for name, own in members.items()}


def _tell_of_gaps(profiles: Sequence[Profile], job: Job) -> None:
    spaces = {
        one.name: one.tops[1:] - np.maximum.accumulate(one.bottoms)[:-1]
        for one in checked(profiles)
    }
    kinds = {
        "gaps, which the spline bridges": [name for name, at in spaces.items() if (at > 0).any()],
        "overlapping horizons, each of which counts over its own depths": [
            name for name, at in spaces.items() if (at < 0).any()
        ],
        "one horizon, whose value holds within its depths": [
            name for name, at in spaces.items() if not len(at)
        ],
    }
    for kind, names in kinds.items():
        if names:
            job.info(f"{counted(len(names), 'profile')} with {kind}: {listing(names)}.")
