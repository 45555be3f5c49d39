"""Screenshots of the tutorial's report, taken with Chromium."""

import subprocess
from pathlib import Path

from PIL import Image, ImageChops, ImageOps

from docs.tools import ROOT

_BRIDGE, _SHIFT = "From the model to its decisions", "If deployment differs more"
_FROM_THERE_ON = "section:has(#mark), section:has(#mark) ~ *"
_THE_REST = "article > :not(:has(#mark))"
# The heading to mark, and what to hide.
PICTURES = {
    "report": (_BRIDGE, _FROM_THERE_ON),
    "bridge": (_BRIDGE, _THE_REST),
    "shift": (_SHIFT, _THE_REST),
}


def take_pictures(report: Path) -> None:
    """Each picture is the page with the other parts hidden, cut down to what is left."""
    page, shot = report.with_name("part.html"), report.with_name("part.png")
    for name, (heading, hidden) in PICTURES.items():
        marked = report.read_text("utf-8").replace(f"<h2>{heading}", f'<h2 id="mark">{heading}')
        style = f"{hidden} {{ display: none }} section {{ border: 0 !important }}"
        page.write_text(f"{marked}<style>{style}</style>", "utf-8")
        window = ["--window-size=880,1200", "--force-device-scale-factor=1.5"]
        command = ["chromium", "--headless", "--no-sandbox", *window, f"--screenshot={shot}", page]
        subprocess.run(command, check=True, capture_output=True)
        image = Image.open(shot).convert("RGB")
        content = image.crop(ImageChops.invert(image).getbbox())
        framed = ImageOps.expand(content, border=36, fill="white")
        framed.save(ROOT / "docs" / "images" / f"{name}.png", optimize=True)
