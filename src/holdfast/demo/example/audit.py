"""Splits many bills, noisily, and reports the first that does not add up."""

from shop.bills import split

bills = [(900 + 3 * number + (number == 1700), 3) for number in range(3000)]
lost = 0
for number, (total, people) in enumerate(bills):
    shares = split(total, people)
    print(f"bill {number}: {total} cents for {people} people -> {shares}")
    if sum(shares) != total:
        print(f"ERROR: bill {number} loses {total - sum(shares)} cent")
        lost += 1
raise SystemExit(1 if lost else 0)
