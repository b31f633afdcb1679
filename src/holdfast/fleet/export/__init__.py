"""Moves a task between machines as one file."""

from holdfast.fleet.export.exporting import Exported, export_task
from holdfast.fleet.export.importing import ImportedTask, import_task
from holdfast.fleet.export.restoring import Restored, restore_files

__all__ = ["Exported", "ImportedTask", "Restored", "export_task", "import_task", "restore_files"]
