# How many terms does a category need? The classic pipeline on Reuters-21578, from 10 to all.
data:
  train: ../corpora/reuters/train.jsonl.xz
  test: ../corpora/reuters/test.jsonl.xz

compare:
  sweep:
    select.k: [10, 30, 100, 300, 1000, 3000, all]
  baseline: k=300          # The others are tested against this one.
