"""Writes the ready model's table of each language's commonest words, from wordfreq's lists."""

from collections import Counter

import numpy as np
import wordfreq
from safetensors.numpy import save_file

from semtasks.data.records import languages
from semtasks.run import ready
from semtasks.stories.grouping import words

KEPT = 6000
ALSO = {"sh": ("bs", "hr", "sr")}


def table(language):
    shares = Counter({words.id_of(str(number)): 1e-3 / (number + 1) for number in range(32)})
    for entry, share in list(wordfreq.get_frequency_dict(language, "small").items())[:40_000]:
        for word in words.split(entry):
            if not word[0].isdigit():
                shares[words.id_of(word)] += share
    ids, kept = zip(*sorted(shares.most_common(KEPT)), strict=True)
    return np.array(ids, np.uint32), (-10 * np.log10(kept)).round().clip(max=words.RAREST).astype(np.uint8)


def main():
    tables = {}
    for language in sorted(wordfreq.available_languages("small")):
        ids, rarities = table(language)
        for name in ALSO.get(language, [language]):
            tables |= {f"{languages.code(name)}.ids": ids, f"{languages.code(name)}.rarities": rarities}
    save_file(tables, ready.WORDS)


if __name__ == "__main__":
    main()
