"""A stand-in for a model of your own: y = b0 + b1 x at x = 1 to 9, from file to file."""

from pathlib import Path

intercept, slope = map(float, Path("input.txt").read_text().split())
Path("output.txt").write_text("".join(f"{intercept + slope * x}\n" for x in range(1, 10)))
