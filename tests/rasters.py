"""Make and read rasters with plain GDAL, apart from the code under test."""

import numpy as np
from osgeo import gdal, gdal_array, osr

WEST, NORTH = 500_000.0, 5_700_000.0


def write_raster(path, values, cell=10.0, corner=(WEST, NORTH), crs="EPSG:32631", **settings):
    """`settings` may give `geotransform` and `nodata`. NaN is stored as nodata, if there is one."""
    values = np.asarray(values)
    stack = values.reshape(-1, *values.shape[-2:])
    nodata = settings.get("nodata", -9999 if values.dtype.kind == "f" else None)
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(stack.dtype)
    dataset = gdal.GetDriverByName("GTiff").Create(str(path), *stack.shape[:0:-1], len(stack), kind)
    dataset.SetGeoTransform(settings.get("geotransform", (corner[0], cell, 0, corner[1], 0, -cell)))
    if crs:
        reference = osr.SpatialReference()
        reference.SetFromUserInput(crs)
        dataset.SetProjection(reference.ExportToWkt())
    for number, layer in enumerate(stack, start=1):
        band = dataset.GetRasterBand(number)
        if nodata is not None:
            band.SetNoDataValue(nodata)
            layer = np.where(np.isnan(layer), nodata, layer)
        band.WriteArray(layer)
    dataset.FlushCache()
    return str(path)


def read_raster(path):
    """Shaped (height, width), or (bands, height, width), with NaN for nodata."""
    dataset = gdal.Open(str(path))
    values = dataset.ReadAsArray().astype(float)
    values[values == dataset.GetRasterBand(1).GetNoDataValue()] = np.nan
    return values


def values_at(path, xy):
    """The first band in the cells that hold these points."""
    west, width, _, north, _, height = gdal.Open(str(path)).GetGeoTransform()
    values = read_raster(path)
    columns, rows = np.floor((np.asarray(xy) - (west, north)) / (width, height)).astype(int).T
    return values.reshape(-1, *values.shape[-2:])[0, rows, columns]


def band_names(path):
    dataset = gdal.Open(str(path))
    return [dataset.GetRasterBand(n + 1).GetDescription() for n in range(dataset.RasterCount)]
