# How many labelled stories does each method need? Learning curves on Reuters-21578.
data:
  train: ../corpora/reuters/train.jsonl.xz
  test: ../corpora/reuters/test.jsonl.xz

compare:
  sizes: [250, 500, 1000, 2000, 4000]   # Each curve ends with all 7,769.
  variants:
    naive Bayes: {model.learner: naive_bayes}
    classic: {}
    auto: {extends: auto}
  baseline: classic
