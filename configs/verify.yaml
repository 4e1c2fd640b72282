# Did one author write it? What `textsvm verify KNOWN DISPUTED --impostors DATA` runs.
# To start from a copy, add
#   data: {known: FOLDER, disputed: FOLDER, impostors: FOLDER}
task: verify
verification:
  even_editions: true      # even out typography; remove boilerplate and bylines
seed: 0
