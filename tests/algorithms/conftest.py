"""Real QGIS, started once."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def qgis_application(tmp_path_factory):
    import in_qgis

    in_qgis.start(tmp_path_factory.mktemp("profile"))
