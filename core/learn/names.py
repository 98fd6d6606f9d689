"""The choices of the forests and the blend. Dialogs import this, so it needs no NumPy."""

DEFAULT_TREES = 500
TREE_KINDS = ("extra", "classic")
SCALE_MODES = ("variogram", "sweep", "all", "finest")

# The members of a blend.
KRIGING, FOREST, REGRESSION = "kriging", "forest", "regression kriging"
