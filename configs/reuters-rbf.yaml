# An RBF SVM on Reuters-21578, with all terms. Of gamma in 0.1, 0.25, 0.5, 1 and C in 1, 3, 10, 30,
# these values had the best micro break-even on three folds of the training stories.
data:
  train: ../corpora/reuters/train.jsonl.xz
  test: ../corpora/reuters/test.jsonl.xz
select: {k: all}   # so that all categories share one kernel matrix
model: {kernel: rbf, gamma: 0.1, C: 10}
