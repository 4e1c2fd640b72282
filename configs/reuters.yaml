# The classic pipeline on Reuters-21578 (ApteMod): 7,769 training and 3,019 test stories in 90
# categories, for research use only. To start from this file, point `data` at your own documents.
data:
  train: ../corpora/reuters/train.jsonl.xz   # paths are relative to this file
  test: ../corpora/reuters/test.jsonl.xz     # without it, a part of `train` is held out
text: {stop_words: english, stem: none, ngrams: [1, 1]}
weighting: {tf: log, idf: smooth, normalize: l2}
select: {method: mutual_information, k: 300}   # for each category; k may be all
model: {kernel: linear, C: 1}
thresholds: tuned   # a story may have several labels, each with a threshold learned on folds
seed: 0
