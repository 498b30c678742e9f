"""`facesim run`."""

import sys
from argparse import ArgumentParser, Namespace

from facesim.commands.arguments import add_overrides, composer_of
from facesim.compute.resources import size_text
from facesim.cube import store
from facesim.cube.record import REPORT
from facesim.jobs.execute import execute
from facesim.jobs.folder import resumed
from facesim.jobs.plan import Plan, plan_of
from facesim.jobs.size import PROCESS_BYTES, disk


def declare(parser: ArgumentParser) -> None:
    add_overrides(parser)
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep each key=a,b,c")
    parser.add_argument("-n", "--dry-run", action="store_true", help="list the jobs; run nothing")


def main(arguments: Namespace) -> int:
    plan = plan_of(arguments.overrides, composer_of(arguments), arguments.multirun)
    if arguments.dry_run:
        _describe(plan)
        return 0
    done = execute(plan, always_write=True)
    assert done.folder is not None
    from facesim.analysis.summary import summary_table
    from facesim.analysis.tables import printed
    from facesim.studies import study_tables

    print(summary_table(done.cube, printed(study_tables(done.cube)), done.summaries))
    if done.reused:
        what = f"{done.reused} of {len(plan.jobs)} jobs" if plan.is_sweep else "this result"
        print(f"\n{done.folder} already held {what}.")
    print(f"\nCube:   {done.folder / store.CUBE}\nReport: {done.folder / REPORT}")
    if done.failures:
        job, cause = next(iter(done.failures.items()))
        print(f"facesim: {len(done.failures)} of {len(plan.jobs)} jobs failed, first {job}: "
              f"{cause}\nThe same command with out={done.folder} runs those again.",
              file=sys.stderr)  # fmt: skip
    return 1 if done.failures else 0


def _describe(plan: Plan) -> None:
    import pandas as pd

    finished = []
    if plan.out:
        stored = resumed(plan.out, plan.record).jobs
        done = store.finished(plan.out, stored)
        finished = [job.labels for job in stored if job.name in done]
    rows: list[dict[str, object]] = []
    for job in plan.jobs:
        labels, size = job.record.labels, job.size
        sizes = {"memory": size_text(PROCESS_BYTES + size.memory), "cube": size_text(size.result)}
        state = "done" if labels in finished else "to do"
        rows.append({**labels, "images": f"{size.images:,}", **sizes, "state": state})
    print(pd.DataFrame(rows).to_string(index=False))
    needed = size_text(disk([job.size for job in plan.jobs]))
    print(f"\n{len(rows) - len(finished)} of {len(rows)} to do; about {needed} of disk in all.")
    plan.require_room(plan.out or store.OUTPUTS)
