"""Receipts. Amounts are whole cents."""


def money(cents):
    return f"${cents // 100}.{cents % 100}"
