# QGIS with all that the demo and the tests need.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - qgis=3.44
  - python=3.11
  - sqlite>=3.46 # An older one breaks QGIS's own links to it.
  - scipy
  - matplotlib-base
  - scikit-learn
  - pykrige
  - distributed
  - pytest
  - pytest-xdist
  - hypothesis
  - pip
  - setuptools
  - wheel
