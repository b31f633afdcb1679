name: prices
repeats: 5

budget:
  steps: 30
  cost: 1.0
  minutes: 10

defaults:
  repo: repo
  checks: ["python3 -m unittest -q"]
  assertions:
    tests_pass: true
    backward_compatible: true
    read_before_edit_ratio: ">= 0.90"
    changed_files_max: 3

cases:
  - id: fix-total
    prompt: The total of a basket comes out too low. Fix it.
    assertions:
      steps: "<= 10"

  - id: cap-discount
    prompt: |
      A discount of over 100 percent must give a price of 0, not a negative one.
      Leave all the tests passing.
    assertions:
      capped:
        command: python3 -c "from prices import discounted; assert discounted(200, 150) == 0"

gate:
  fail_on: [tests_pass, backward_compatible, read_before_edit_ratio, capped]
