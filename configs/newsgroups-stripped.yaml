# 20 Newsgroups without headers, quotes or signatures, which give away much of the answer.
# For a copy of your own, set data.train and data.test as newsgroups.yaml shows.
data:
  train: sklearn:20newsgroups/train
  test: sklearn:20newsgroups/test
text:
  strip: [headers, quotes, signatures]
