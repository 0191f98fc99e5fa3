"""The results as a table in the docs."""

import platform
import re
import tomllib
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from statistics import geometric_mean

from bench.job import Job

START, END = "<!-- results -->", "<!-- end of results -->"
HEADER = (
    "| job | input | limner | fastest peer | lead | on AVX2 | target | extra MB | quality |\n"
    "|---|---|--:|---|--:|--:|--:|--:|---|"
)
LEAD_COLUMN = 4

Result = dict[str, float]


@dataclass(frozen=True)
class Race:
    job: Job
    limner: Result
    avx2: Result
    peers: dict[str, Result]

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda name: self.peers[name]["seconds"])

    @property
    def lead(self) -> float:
        return self.peers[self.fastest_peer]["seconds"] / self.limner["seconds"]

    def row(self) -> str:
        peer = self.peers[self.fastest_peer]
        cells = [
            f"`{self.job.name}`",
            self.job.title,
            _duration(self.limner["seconds"]),
            f"{self.fastest_peer}, {_duration(peer['seconds'])}",
            f"**{self.lead:.1f}x**",
            f"{peer['seconds'] / self.avx2['seconds']:.1f}x",
            f"{self.job.target:g}x",
            f"{self.limner['megabytes']:.0f} / {peer['megabytes']:.0f}".replace("nan", "?"),
            f"{self.job.quality_name} {self.limner['quality']:.6g} / {peer['quality']:.6g}",
        ]
        return f"| {' | '.join(cells)} |"


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def describe_machine(threads: int) -> str:
    from limner import _core

    cpu = dict(re.findall(r"(model name|cpu family)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    wanted = ["numpy", "scikit-learn", "scipy", *project["optional-dependencies"]["bench"]]
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    names = sorted({re.split(r"[^\w-]", line)[0] for line in wanted} & set(installed))
    return (
        f"{cpu.get('model name', platform.machine())} (family {cpu.get('cpu family', 'unknown')}), "
        f"{threads} threads, {_core.instruction_set()} kernels; "
        f"Python {platform.python_version()}, limner {_core.version()}, "
        f"{', '.join(f'{name} {installed[name]}' for name in names)}."
    )


def update_page(page: Path, races: list[Race], order: list[str], machine: str) -> None:
    """Rewrite the rows of the raced jobs between the markers, and keep the others."""
    text = page.read_text(encoding="utf-8") if page.exists() else f"{START}\n{END}\n"
    before, results, after = re.split(f"{START}|{END}", text)
    rows = {found[1]: found[0] for found in re.finditer(r"^\| `(\S+)` .*$", results, re.MULTILINE)}
    rows |= {race.job.name: race.row() for race in races}
    kept = [rows[name] for name in order if name in rows]
    leads = [float(row.split(" | ")[LEAD_COLUMN].strip("*x")) for row in kept]
    summary = f"Geometric mean of the {len(leads)} leads: **{geometric_mean(leads):.1f}x**."
    table = "\n".join([HEADER, *kept])
    page.write_text(f"{before}{START}\n{table}\n\n{summary}\n\n{machine}\n{END}{after}", "utf-8")
