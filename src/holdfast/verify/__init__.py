"""What decides a verdict: checks, rules, test integrity and loop detection."""
