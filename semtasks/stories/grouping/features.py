"""The names of the numbers by which articles are judged, and which way each may move their chance of one story.

`pairs.py` works out those of a pair alone, `context.py` those that look at the articles around it, and
`comparison.py` and `centres.py` those of two groups.
"""

import numpy as np

Features = dict[str, np.ndarray]
"""Each name's values for some pairs."""

RISING, EITHER, FALLING = 1, 0, -1
"""The fit holds the chance to this direction as a feature grows, so that it behaves on data that it has not seen."""

OF_THE_PAIR = {
    "cosine": RISING,
    "centred_cosine": RISING,
    "words": RISING,
    "words_anywhere": RISING,
    "shared_words": RISING,
    "opening_words": RISING,
    "title_words": RISING,
    "title_found": RISING,
    "names": RISING,
    "numbers": RISING,
    "wording": RISING,
    "swapped_subject": FALLING,
    "swapped_names": FALLING,
    "swapped_numbers": FALLING,
    "days_apart": FALLING,
    "hours_apart": FALLING,
    "undated": EITHER,
    "same_language": EITHER,
    "shorter_length": EITHER,
    "longer_length": EITHER,
    "collection_cosine": EITHER,
    "collection_size": EITHER,
}
OF_RIVALS = {
    f"{way}_{name}": direction
    for way in ("cosine", "words", "likeness")
    for name, direction in {
        "against_best": RISING,
        "against_third": RISING,
        "best_lower": EITHER,
        "best_higher": EITHER,
        "eighth_lower": EITHER,
        "eighth_higher": EITHER,
    }.items()
    # Many near reprints are close in words to an eighth rival too, and would be taken for articles from one template.
    if not (way == "words" and name.startswith("eighth"))
}
OF_NEIGHBOURS = {
    "link": RISING,
    "link_odds": RISING,
    "shared_neighbours": RISING,
    "share_of_neighbours": RISING,
    "fewer_neighbours": EITHER,
    "more_neighbours": EITHER,
    "weaker_best_link": EITHER,
    "stronger_best_link": EITHER,
    "neighbours_cosine": RISING,
}
OF_GROUPS = {
    "smaller_group": EITHER,
    "larger_group": EITHER,
    "centres_cosine": RISING,
    "against_looser_group": RISING,
    "against_tighter_group": RISING,
}
LINKING = OF_THE_PAIR | OF_RIVALS
DECIDING = LINKING | OF_NEIGHBOURS | OF_GROUPS
"""What each of the scorer's networks reads."""
