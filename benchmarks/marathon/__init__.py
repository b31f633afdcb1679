"""The marathon: one long change, made under Holdfast and under a plain history. docs/marathon.md gives the method."""
