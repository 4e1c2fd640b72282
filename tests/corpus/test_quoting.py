"""However a table is written, it reads back row for row, or is refused by cause."""

import csv
import io
import random

import pytest

from textsvm.errors import DataError

SENTENCE = "my parcel invoice is late wrong please refund the card again never came it's"
LABELS = ["billing", "shipping", "login"]


def random_table(chance):
    """A file's content, its texts and labels, in a random style."""
    separator = chance.choice(",;\t|")
    style = chance.choice(["none", "none", "minimal", "all", "single", "backslash"])
    columns = chance.sample(["text", "label"], 2)
    if chance.random() < 0.5:
        columns.insert(0, "id")
    strays = chance.choice([0.02, 0.1, 0.5])
    rows = []
    for number in range(chance.choice([8, 40, 300])):
        words = chance.choices(SENTENCE.split(), k=chance.randint(4, 9))
        if chance.random() < strays:
            place = chance.choice([0, -1, chance.randrange(len(words))])
            words[place] = chance.choice(['"{}', '{}"', '"{}"']).format(words[place])
        if style != "none" and chance.random() < 0.3:
            words[chance.randrange(len(words) - 1)] += chance.choice([separator, "\n", "\n\n"])
        rows.append({"id": f"T{number}", "text": " ".join(words), "label": LABELS[number % 3]})
    header = chance.choice([None, columns, [name.upper() for name in columns]])
    grid = [*([header] if header else []), *([row[name] for name in columns] for row in rows)]
    if style == "none":
        content = "".join(separator.join(cells) + "\n" for cells in grid)
    else:
        file = io.StringIO()
        csv.writer(
            file,
            delimiter=separator,
            quotechar="'" if style == "single" else '"',
            quoting=csv.QUOTE_MINIMAL if style == "minimal" else csv.QUOTE_ALL,
            doublequote=style != "backslash",
            escapechar="\\" if style == "backslash" else None,
        ).writerows(grid)
        content = file.getvalue()
    if header and chance.random() < 0.3:
        content = "Tickets of March\n\n" + content
    return content, [row["text"] for row in rows], [(row["label"],) for row in rows]


@pytest.mark.parametrize("block_size", [2**22, 2**11])
def test_random_tables_read_back_row_for_row(block_size, save, read, monkeypatch):
    monkeypatch.setattr("textsvm.corpus.streams.BATCH_SIZE", block_size)
    refused, seeds = 0, range(150)
    for seed in seeds:
        content, texts, labels = random_table(random.Random(seed))
        try:
            found = read(save("a.csv", content))
        except DataError as error:
            assert "--quote" in str(error), seed
            refused += 1
        else:
            assert (found.texts, found.labels) == (texts, labels), seed
    assert refused < len(seeds) / 10


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize(("opens", "closes"), [(0, 5999), (5000, 5003), (4000, None)])
def test_stray_quotes_deep_in_a_file_merge_no_rows(
    separator, opens, closes, save, read, monkeypatch
):
    monkeypatch.setattr("textsvm.corpus.streams.BATCH_SIZE", 2**15)
    texts = [f"this is the text of ticket number {number}" for number in range(6000)]
    texts[opens] = '"Never again'
    if closes:
        texts[closes] = 'the screen is 27"'
    lines = [f"{text}{separator}{LABELS[row % 3]}\n" for row, text in enumerate(texts)]
    assert read(save("a.csv", f"text{separator}label\n" + "".join(lines))).texts == texts


def test_two_lines_that_may_be_two_rows_need_the_flag(save, read):
    path = save("a.csv", "text,label\n" + "fine,a\nfine too,b\n" * 3 + '"one,a\n27",b\n')
    with pytest.raises(DataError, match=r"row 8: .*--quote none"):
        read(path)
    assert read(path, quote="none").texts[-2:] == ['"one', '27"']
    assert read(path, quote='"').texts[-1] == "one,a\n27"


def test_a_letter_with_a_comma_in_each_line_is_one_text(save, read):
    content = "text,label\n" + "fine,a\nfine too,b\n" * 3 + '"Hi, Jo\nrefund, please\nBye",b\n'
    assert read(save("a.csv", content)).texts[-1] == "Hi, Jo\nrefund, please\nBye"


def test_one_column_does_not_swallow_its_rows(save, read):
    lines = ["where is my parcel"] * 100
    lines[30], lines[70] = '"Never again', 'the screen is 27"'
    with pytest.raises(DataError, match="--quote none"):
        read(save("a.csv", "\n".join(["text", *lines])), labelled=False)


def test_a_quoted_cell_past_the_limit_is_refused(save, read):
    limit = csv.field_size_limit(100)
    try:
        with pytest.raises(DataError, match=r"row 2.*longer than the limit"):
            read(save("a.csv", 'text,label\n"' + "long\n" * 50 + '",a\n'))
    finally:
        csv.field_size_limit(limit)
