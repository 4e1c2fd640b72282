# The classic pipeline, with every default spelled out. Copy it, add your data, and run it:
#
#   data: {train: train.csv, test: test.csv}    # paths are relative to this file
task: categorize
text:
  stop_words: english   # or none, a list, a file, or nltk:german
  stem: none            # or a language, such as english
  ngrams: [1, 1]        # [1, 2] adds word pairs
weighting:
  tf: log               # or raw, binary
  idf: smooth           # or textbook, none
  normalize: l2
select:
  method: mutual_information   # or chi2
  k: 300                       # terms for each category, or all
model:
  kernel: linear        # or rbf, poly, sigmoid
  C: 1                  # higher fits the training documents more closely
thresholds: tuned       # or zero; multi-label data only
seed: 0
