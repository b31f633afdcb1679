"""State in, prompt out: the budget, the layers, the brief and the working set."""
