import unittest

from prices import discounted, total


class Prices(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([100, 250]), 350)

    def test_discounted(self):
        self.assertEqual(discounted(200, 25), 150)
