"""Saves a Matplotlib figure with the mark by which a later run knows it as ours."""

from pathlib import Path

from matplotlib.figure import Figure


def save_figure(figure: Figure, path: Path, dpi: int) -> None:
    maker = "Software" if path.suffix.lower() == ".png" else "Creator"
    figure.savefig(path, dpi=dpi, metadata={maker: "streamdet"})
