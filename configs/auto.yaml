# The default of `textsvm train` and `TextClassifier`: settings are chosen by cross-validation on
# the training documents. A key that you give with --set is fixed, and no longer searched.
weighting: {scale: relevance}
select: {k: all}
model: {trees: auto}       # label trees, past 1,000 labels
thresholds: relative
at_least_one: true
meaning: {encoder: auto}   # none keeps to words: no download, and the quickest
label_names: true          # a small label's name is one more example of it
self_training: auto        # rows without a label teach too, where that helps
search:
  # Always tried: single content words, and word pairs with everything kept.
  candidates:
    - {}
    - text.ngrams: [1, 2]
      text.stop_words: none
      text.symbols: true
      text.stem: english
      text.min_df: 2
      weighting.scale: log_ratio
  # Each round changes the best so far, while the budget lasts. Small corpora get them all.
  budget: 0.5
  steps:
    - - text.ngrams: [1, 2]
        text.stop_words: none
        text.symbols: true
        text.stem: none
        text.min_df: 1
        weighting.scale: relevance
    - [{text.stem: english}]
    - [{text.char_ngrams: [2, 5]}]
    - [{weighting.scale: relevance}, {weighting.scale: log_ratio}, {weighting.scale: none}]
    - [{model.C: 0.3}, {model.C: 3}]
    - [{model.class_weight: balanced}]
    - [{text.stem: none}, {text.ngrams: [1, 1]}, {select.k: 300}]
