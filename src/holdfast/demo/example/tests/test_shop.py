import unittest

from shop.bills import split
from shop.receipts import money


class Bills(unittest.TestCase):
    def test_an_even_split(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_no_cent_is_lost(self):
        self.assertEqual(split(1001, 3), [334, 334, 333])


class Receipts(unittest.TestCase):
    def test_cents_have_two_digits(self):
        self.assertEqual(money(1205), "$12.05")
