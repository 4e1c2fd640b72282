text: {stop_words: none}
select: {k: all}
at_least_one: true
