"""Judges a case's targets, and shows its figures as Markdown and as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.race import BEST_PEER, SLOW_SECONDS, Case, Metric, Result, Role, Target

METHOD = f"""\
Figures are medians for the whole process, so a peer's include starting Python. A peer that takes over \
{SLOW_SECONDS} s runs once. Headrace has its default options and syncs what it writes; peers have their best \
settings. The best peer is the best in each column, even one that changed values. The floor receives the \
rows and drops them. Into PostgreSQL, the floor is the server loading files and building the key."""


@dataclass(frozen=True)
class Judgement:
    outcome: str
    text: str


@dataclass(frozen=True)
class Outcome:
    markdown: str
    record: dict[str, object]
    right: bool
    """Headrace did not fail, and wrote the source's rows."""


def judge(target: Target, results: Sequence[Result]) -> Judgement:
    metric = target.metric
    limit = f"{target.limit:,g}" + (f"x {target.against}" if target.against else "")
    text = f"{target.subject}: {metric.value} at most {limit}"
    subject = _named(target.subject, results)
    if not subject or metric not in subject.figures:
        return Judgement("missed", f"{text}: it failed")
    value = subject.figures[metric]
    shown = _number(value, metric)
    if target.against:
        peer = target.against == BEST_PEER
        other = _best(Role.PEER, metric, results) if peer else _named(target.against, results)
        if not other or not other.figures.get(metric):
            return Judgement("unknown", f"{text}: there is nothing to compare with")
        value /= other.figures[metric]
        shown = f"{value:.2f}x" + (f" {other.contender.name}" if peer else "")
    return Judgement("met" if value <= target.limit else "missed", f"{text}: {shown}")


def markdown(name: str, case: Case, results: Sequence[Result]) -> str:
    metrics = [metric for metric in Metric if any(metric in result.figures for result in results)]
    rows = [
        ["", *(metric.value for metric in metrics), "Runs", "Check"],
        ["---", *["--:"] * (len(metrics) + 1), "---"],
    ]
    for result in results:
        figures = [_number(result.figures.get(metric), metric) for metric in metrics]
        rows.append([result.contender.name, *figures, str(len(result.runs)), result.verdict])
    ours = next(result for result in results if result.contender.role is Role.HEADRACE)
    for role, label in ((Role.PEER, "best peer"), (Role.FLOOR, "floor")):
        ratios = [_ratio(ours, _best(role, metric, results), metric) for metric in metrics]
        if any(ratios):
            rows.append([f"**{ours.contender.name} / {label}**", *ratios, "", ""])
    lines = [f"## {case.title} (`{name}`)", ""]
    lines += ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    judgements = [judge(target, results) for target in case.targets]
    lines += ["", *(f"- **{judgement.outcome}**: {judgement.text}" for judgement in judgements)]
    return "\n".join(lines).strip() + "\n"


def record(case: Case, results: Sequence[Result]) -> dict[str, object]:
    def named(figures: dict[Metric, float]) -> dict[str, float]:
        return {metric.value: round(value, 4) for metric, value in figures.items()}

    contenders = [
        {
            "name": result.contender.name,
            "role": result.contender.role.value,
            "medians": named(result.figures),
            "runs": [named(run) for run in result.runs],
            "check": result.verdict,
        }
        for result in results
    ]
    targets = [vars(judge(target, results)) for target in case.targets]
    return {"title": case.title, "contenders": contenders, "targets": targets}


def _named(name: str, results: Sequence[Result]) -> Result | None:
    return next((result for result in results if result.contender.name == name), None)


def _best(role: Role, metric: Metric, results: Sequence[Result]) -> Result | None:
    rivals = [result for result in results if result.contender.role is role and metric in result.figures]
    return min(rivals, key=lambda result: result.figures[metric], default=None)


def _ratio(ours: Result, other: Result | None, metric: Metric) -> str:
    if metric is Metric.FILES or metric not in ours.figures or not other or other.figures[metric] < 0.001:
        return ""
    return f"{ours.figures[metric] / other.figures[metric]:.2f}x"


def _number(value: float | None, metric: Metric) -> str:
    if value is None:
        return ""
    decimals = {Metric.MEMORY: 0, Metric.FILES: 0, Metric.STATEMENTS: 0, Metric.SIZE: 1}.get(metric, 2)
    return f"{value:,.{decimals}f}"
