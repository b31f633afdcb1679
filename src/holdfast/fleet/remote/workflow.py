"""The workflow: one activity, tried until the task has a result. Its history holds the task's id and nothing else."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

WORKFLOW = "holdfast.task.v1"
ACTIVITY = "holdfast.turn.v1"


@workflow.defn(name=WORKFLOW, sandboxed=False)
class TaskWorkflow:
    @workflow.run
    async def run(self, lost_after: float) -> None:
        await workflow.execute_activity(
            ACTIVITY,
            start_to_close_timeout=timedelta(days=365),  # the task's own limits end it
            heartbeat_timeout=timedelta(seconds=lost_after),
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=min(lost_after, 60))),
        )
