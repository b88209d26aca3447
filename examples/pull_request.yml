# A GitHub Actions job that fails if a pull request does worse than its base, beyond chance.
# evaluate.py is yours: it prints a line such as {"id": "q17", "score": 1} for each item.
# Add trueboard to requirements.txt, as you installed it.
name: Evaluate
on: pull_request
jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          path: base
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - run: python evaluate.py > ../main.jsonl
        working-directory: base
      - run: python evaluate.py > change.jsonl
      - run: trueboard compare main.jsonl change.jsonl --fail-if-worse --html comparison.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: comparison
          path: comparison.html
