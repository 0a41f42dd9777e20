"""A bar chart of speed ratios, as SVG."""

from html import escape
from pathlib import Path

WIDTH, LEFT, TOP, ROW = 720, 130, 44, 22


def write_chart(path: Path, title: str, ratios: dict[str, float]) -> None:
    """Draw one bar for each ratio, longest first, with a line at 1."""
    unit = (WIDTH - LEFT - 60) / max(ratios.values())
    bottom = TOP + ROW * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 26}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="24" font-size="15">{escape(title)}</text>',
    ]
    for i, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, length = TOP + ROW * i, ratio * unit
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{ROW - 5}" fill="#2b7bba"/>',
            f'<text x="{LEFT + max(length, unit) + 6:.1f}" y="{y + 13}">{ratio:.2f}×</text>',
        ]
    parts += [
        f'<path d="M{LEFT + unit:.1f} {TOP - 4}V{bottom}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{LEFT + unit:.1f}" y="{bottom + 16}" text-anchor="middle">equal</text>',
        "</svg>\n",
    ]
    path.write_text("\n".join(parts), encoding="utf-8")
