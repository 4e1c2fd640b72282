task: categorize
data:
  train: notes.csv
  test: null
  validation: null
  holdout: 0.25
  known: null
  disputed: null
  text_columns: []
  label_columns: []
  id_column: null
  group_column: null
  date_column: null
  date_format: null
  label_separator: null
  format: null
  sheet: null
  separator: null
  encoding: null
text:
  stop_words: english
  stem: none
  ngrams: [1, 1]
  char_ngrams: null
  symbols: false
  min_df: 1
  max_df: 1.0
  max_ngrams: 4000000
  tokenizer: builtin
  strip: []
  keep_label_headers: false
  context: null
weighting: {tf: log, idf: smooth, normalize: l2, scale: none}
select: {method: mutual_information, k: 5}
model: {gamma: null, degree: null, coef0: null, learner: naive_bayes, kernel: linear, C: 1.0, loss: 
    null, penalty: l2, class_weight: none, tol: null, cache_size: null, epochs: null, smoothing: 
    null}
thresholds: tuned
at_least_one: false
precision: null
validation: {folds: auto}
search:
  grid: {}
  candidates: []
  steps: []
  budget: null
  metric: auto
compare:
  variants: {}
  sweep: {}
  baseline: null
  metric: auto
  seeds: []
  folds: 3
report: {page: true, examples: 10}
seed: 0
