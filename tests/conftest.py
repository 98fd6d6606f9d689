"""Makes the checkout importable as `scorpan`, whatever its folder is called."""

import importlib.util
import os
import sys
from pathlib import Path

from hypothesis import settings

ROOT = Path(__file__).resolve().parents[1]

os.environ["PROJ_NETWORK"] = "OFF"
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

spec = importlib.util.spec_from_file_location("scorpan", ROOT / "__init__.py")
sys.modules["scorpan"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["scorpan"])

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
