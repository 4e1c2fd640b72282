# The perceptron and three kernels on Reuters-21578, with all terms.
data:
  train: ../corpora/reuters/train.jsonl.xz
  test: ../corpora/reuters/test.jsonl.xz
select: {k: all}

compare:
  variants:                # Each is a set of changes to the settings above.
    perceptron: {model.learner: perceptron}
    linear: {}
    polynomial: {model.kernel: poly, model.degree: 2}
    rbf: {model.kernel: rbf, model.gamma: 0.8, model.C: 10}
  baseline: linear         # The others are tested against this one.
