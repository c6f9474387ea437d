"""Feeds in shapes that no labelled collection has enough of, made from real articles. Each takes and gives rows."""

import datetime
import random
import re

from semtasks.stories.grouping import words

_FACT = re.compile(r"\d+|(?<![.!?] )(?<!^)\b[A-Z][a-z]{3,}")


def headline(row):
    return row | {"text": row.get("title") or row["text"][:120], "title": ""}


def in_mixed_lengths(rows, seed=0):
    """Some as a headline, some with a description as a feed gives it, some without a title, and the others whole."""
    rng = random.Random(seed)
    ways = [headline, lambda row: _cut(row, 200), lambda row: row | {"title": ""}, dict]
    return [rng.choice(ways)(row) for row in rows]


def from_templates(rows, count, seed=0):
    """Small feeds, each with articles that are written from one real article, and are stories of their own.

    Some have every name and number swapped, as software writes them, and some only a name of the title. Others keep
    their names and come daily with new numbers, as a weather forecast does. But a report with one figure changed,
    or under another title, is the same story.
    """
    rng, names = random.Random(seed), _names(rows)
    known_names, dated, feeds = set(names), [row for row in rows if row.get("date")], []
    while len(feeds) < count:
        source = _cut(rng.choice(dated), rng.choice([200, 300, 450, 900]))
        facts = sorted({word for word in _FACT.findall(source["text"]) if word.isdigit() or word in known_names})
        numbers = [word for word in facts if word.isdigit()]
        in_title = [word for word in facts if word.isalpha() and word in source["title"]]
        if numbers and rng.random() < 0.1:
            feeds.append([source, _filled(source, {numbers[0]: _other_number(numbers[0], rng)}, rng.randrange(2))])
            continue
        if len(source["text"]) > 400 and rng.random() < 0.5:
            feeds.append([source, *(_reprint(source, rng.choice(rows), rng) for _ in range(rng.choice([1, 2, 5, 12])))])
            continue
        if in_title:
            swapped = rng.choice([facts, in_title[:1]])
            days = [rng.randint(0, rng.choice([0, 0, 3, 30])) for _ in range(rng.choice([1, 1, 2, 5]))]
        elif len(numbers) >= 3 and rng.random() < 0.2:
            swapped, days = numbers, range(1, rng.choice([8, 20]))
        else:
            continue
        feed = [source, *(_cut(row, 450) for row in rng.sample(rows, rng.choice([0, 0, 0, 6])))]
        if rng.random() < 0.4:
            feed += [_cut(row, 450) for row in rows if row["story"] == source["story"] and row["id"] != source["id"]][
                :1
            ]
        for turn, later in enumerate(days):
            swaps = {word: rng.choice(names) if word.isalpha() else _other_number(word, rng) for word in swapped}
            feed.append(_filled(source, swaps, later) | {"story": f"made {turn}"})
        feeds.append(feed)
    return _numbered(feeds)


def alerts(collections, names_from, count, seed=0):
    """Small feeds of one day's short headlines on anything. One name is put into all or some of a feed's, as in an
    alert for a town or a brand. `collections` are the rows of each collection that they are drawn from."""
    rng, names = random.Random(seed), _names(names_from)
    feeds = []
    for _ in range(count):
        name = " ".join(rng.sample(names, rng.choice([1, 2])))
        share, length = rng.choice([1, 1, 0.3, 0]), rng.choice([5, 7, 10])
        feed = []
        for at in range(rng.choice([10, 25, 50])):
            number = rng.randrange(len(collections))
            row = rng.choice(collections[number])
            row = headline(row) | {"story": f"{number} {row.get('feed')} {row['story']}", "source": ""}
            row["date"] = f"2025-01-01T{at // 4:02}:{at % 4 * 15:02}:00"
            for _ in range(1 + (rng.random() < 0.05)):  # a few come twice, cut at another word
                parts = row["text"].split()[: length + rng.randrange(3)]
                if rng.random() < share:
                    parts.insert(rng.choice([0, len(parts), rng.randint(0, len(parts))]), name)
                feed.append(row | {"text": " ".join(parts)})
        feeds.append(feed)
    return _numbered(feeds)


def _names(rows):
    """Capitalised words of English articles that are not common, each as often as it comes."""
    text = " ".join(row["text"] for row in rows)
    ordinary = set(re.findall(r"\b[a-z]+", text))
    names = [word for word in _FACT.findall(text) if word.isalpha() and word.lower() not in ordinary]
    return [name for name in names if words.rarities(words.ids(name), "en")[0] >= 35]


def _numbered(feeds):
    return [
        row | {"feed": str(number), "id": f"{number}-{at}"}
        for number, feed in enumerate(feeds)
        for at, row in enumerate(feed)
    ]


def _reprint(source, other, rng):
    """Without some of its words, and under its own title or another's."""
    kept = rng.uniform(0.6, 1)
    text = " ".join(word for word in source["text"].split(" ") if rng.random() < kept)
    return source | {"text": text, "title": rng.choice([source, other])["title"]}


def _cut(row, length):
    return row | {"text": row["text"][:length]}


def _other_number(digits, rng):
    return str(rng.randrange(10 ** max(2, len(digits))))


def _filled(source, swaps, days_later):
    def swap(text):
        return re.sub(r"\w+", lambda word: swaps.get(word[0], word[0]), text)

    date = datetime.date.fromisoformat(source["date"][:10]) + datetime.timedelta(days_later)
    return source | {"title": swap(source["title"]), "text": swap(source["text"]), "date": str(date)}
