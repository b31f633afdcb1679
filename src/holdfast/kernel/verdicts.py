"""Reaches a verdict on a task's files: the diff against its contract, and then its checks."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from holdfast.base.errors import UsageError
from holdfast.base.text import one_line
from holdfast.kernel import checks
from holdfast.kernel.commands import Commands
from holdfast.kernel.task import Task
from holdfast.ledger.events import Checked
from holdfast.ledger.values import CheckResult, Finding, Status, Verdict
from holdfast.verify.examine import ALLOWED, OTHERS, add_findings, examine, excuse
from holdfast.verify.freshness import tampered
from holdfast.verify.integrity import compare_counts

COMMAND_NOT_FOUND = 127


def take_bearings(task: Task, commands: Commands) -> None:
    """Run the checks before the agent acts: first of all, and again once others have changed the files."""
    state = task.state
    why: Literal["baseline", "rebase"] = "rebase" if state.baseline else "baseline"
    if state.best and all(seq < state.best.seq for seq in state.files.foreign.values()):
        return
    results = checks.run_checks(task, commands, "step" if state.baseline else "all")
    for result in results:
        if why == "baseline" and result.exit_code == COMMAND_NOT_FOUND and "not found" in result.diagnosis:
            raise UsageError(
                f"The check `{result.name}` cannot run: {one_line(result.diagnosis, 300)}\n"
                "Install what it needs and run `holdfast resume`, or start again with another --check."
            )
    task.record(Checked(why, Verdict(task.project.tree(state.files.digest), results)))


def reach_verdict(task: Task, commands: Commands, scope: checks.Scope, claimed: Sequence[str] = ()) -> Verdict:
    """A broken rule settles a claim before any check runs."""
    verdict = _examine(task, claimed)
    if scope == "all" or not verdict.violations:
        results = checks.run_checks(task, commands, scope)
        if task.state.files.digest != verdict.tree.digest:
            verdict = _examine(task, claimed)
        verdict = _with_results(task, verdict, results)
    ran = {result.name for result in verdict.results}
    not_run = tuple(check.name for check in task.state.contract.checks if check.name not in ran)
    # Findings are compared with recorded ones, which are masked.
    findings = [replace(finding, detail=task.project.masker.mask(finding.detail)) for finding in verdict.findings]
    accepted = [finding for finding in findings if _was_accepted(task, finding)]
    return replace(
        verdict,
        not_run=not_run,
        findings=tuple(finding for finding in findings if finding not in accepted),
        remarks=verdict.remarks + tuple(excuse(finding, "accepted in review") for finding in accepted),
    )


def status_of(task: Task, verdict: Verdict) -> tuple[Status, str]:
    """What a verdict on all the checks amounts to, and why."""
    unmet = checks.unmet(task, verdict.results)
    failed = [result.name for result in unmet if result.outcome in ("failed", "timed_out")]
    if verdict.violations:
        return "failed", "The changes break a rule, or are not what was claimed."
    if failed:
        return "failed", f"Not every check passes: {', '.join(failed)}."
    if verdict.findings:
        return "needs_review", "Tests or what decides a check were weakened. See `holdfast review`."
    if unmet or verdict.not_run:
        return "unverified", "A check that flakes or keeps changing files proves nothing."
    if not verdict.results:
        return "unverified", "There is no check to prove it by. Give --check, or run `holdfast init`."
    if not all(result.passed for result in verdict.results):
        return "verified", "No check has a new failure; those set to allow it still fail as they did at the start."
    return "verified", "Every check passed on the final files."


def _examine(task: Task, claimed: Sequence[str]) -> Verdict:
    project, state = task.project, task.state
    start, now = state.started.tree.digest, state.files.digest
    own = task.changes()
    theirs = state.files.foreign.keys() - {change.path for change in own}
    foreign = [change for change in project.snapshots.changes(start, now) if change.path in theirs] if theirs else []
    changes = task.contents(own)
    verdict = examine(
        project.tree(now),
        state.contract,
        changes,
        partial(project.snapshots.read, start),
        foreign=task.contents(foreign, start),
        claimed=claimed,
    )
    windows = state.files.windows + ([(state.background_since, time.time())] if state.background_since else [])
    unseen = tampered(project.root, windows, changes, set(project.snapshots.paths(now))) if windows else ()
    return add_findings(verdict, state.contract, unseen)


def _with_results(task: Task, verdict: Verdict, results: tuple[CheckResult, ...]) -> Verdict:
    """Add the results, and what their test counts show."""
    excuses = [remark.kind for remark in verdict.remarks if remark.kind in (OTHERS, ALLOWED)]
    findings, remarks = list(verdict.findings), list(verdict.remarks)
    for result in results:
        if result.passed and (before := checks.baseline_of(task, result.name)):
            # Tests that were removed with leave explain a lower count, but never a count of none.
            excused = excuses and result.counts and result.counts.passed
            for finding in compare_counts(result.name, before.counts, result.counts):
                (remarks if excused else findings).append(excuse(finding, excuses[0]) if excused else finding)
    return replace(verdict, results=results, findings=tuple(findings), remarks=tuple(remarks))


def _was_accepted(task: Task, finding: Finding) -> bool:
    read, now = task.project.snapshots.read, task.state.files.digest
    return any(
        str(finding) in review.findings
        and (not finding.path or read(review.tree.digest, finding.path) == read(now, finding.path))
        for review in task.state.reviews
    )
