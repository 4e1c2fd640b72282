# An SVM with the kernel (x.z + 1)^2 on Reuters-21578, with all terms. Of degree in 2, 3, 4 and C in
# 0.3, 1, 3, these values had the best micro break-even on three folds of the training stories.
data:
  train: ../corpora/reuters/train.jsonl.xz
  test: ../corpora/reuters/test.jsonl.xz
select: {k: all}   # so that all categories share one kernel matrix
model: {kernel: poly, degree: 2, gamma: 1, coef0: 1, C: 1}
