"""The choices of the geostatistical tools. Dialogs import this, so it needs no NumPy."""

MODELS = ("spherical", "exponential", "gaussian", "matern", "stein", "linear")
FITS = ("automatic", "reml", "wls")
ANISOTROPIES = ("automatic", "none", "fit")
TREND_TERMS = {"none": (), "linear": ("x", "y"), "quadratic": ("x", "y", "x²", "xy", "y²")}
TRENDS = tuple(TREND_TERMS)
ESTIMATORS = ("classical", "cressie")
ENGINES = ("scorpan", "pykrige")

# Of Moran's I.
WEIGHT_KINDS = ("inverse_distance", "k_nearest", "distance_band")
ALTERNATIVES = ("positive", "negative", "either")
