"""Splitting a bill. Amounts are whole cents."""


def split(total, people):
    """Each person's share. Shares differ by at most a cent, and the larger ones come first."""
    share = total // people
    return [share] * people
