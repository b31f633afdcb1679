"""Facts and documents that outlast a task, and the search over them."""
