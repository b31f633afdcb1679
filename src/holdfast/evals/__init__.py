"""Evidence for a change of model or configuration: suites, the gate, the recall probe."""
