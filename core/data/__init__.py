"""Samples, grids, rasters, polygons and stored files. GDAL is used only here."""
