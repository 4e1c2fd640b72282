# The classic pipeline on 20 Newsgroups, split by date. scikit-learn fetches the posts once.
# For a copy of your own, with a folder for each group:
#
#   textsvm run newsgroups --set data.train=20news-bydate-train --set data.test=20news-bydate-test
data:
  train: sklearn:20newsgroups/train
  test: sklearn:20newsgroups/test
text:
  stop_words: english
  strip: []   # any of headers, quotes, signatures; headers that name the group always go
weighting: {tf: log, idf: smooth, normalize: l2}
select: {method: mutual_information, k: 300}   # for each category; k may be all
model: {kernel: linear, C: 1}
seed: 0
