"""Snapshots of a workspace, and the way back to one."""

from holdfast.workspace.snapshots.snapshots import Restore, Snapshots

__all__ = ["Restore", "Snapshots"]
